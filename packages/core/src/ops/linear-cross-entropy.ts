import type { Labels, Operand } from '../api/operand.js';
import type { Owned } from '../api/tensor.js';
import { computeDtype, REAL_DTYPES, type RealDtype } from '../dtype.js';
import { FRACTION, numberOption } from '../options.js';
import type { LinearCrossEntropyPlan } from '../plans/index.js';
import type { OpCall } from '../runtime/op-call.js';
import type { Source } from '../runtime/source.js';
import { formatShape, SCALAR, type Shape } from '../shape.js';
import { explainLabel, readIgnoreIndex, weightInput } from './class-loss.js';
import { CROSS_ENTROPY_OPTIONS, type CrossEntropyOptions, readAdjustments } from './cross-entropy.js';
import { type Definitions, INPUT } from './definition.js';
import { lossDefinitions, type LossRequest, type WithGradOptions } from './loss.js';
import { checkEmptyRows, checkShape, labelInput, sharedDtype, takeOption } from './operands.js';
import type { Given, LossTensor, OutOption, OutsOption, Real, RealTensor } from './results.js';
import {
  IGNORED_TOKEN,
  planTokenLabels,
  runTokenLabels,
  takeSequence,
  tokenLabelsOf,
} from './token-labels.js';
import { type IfWanted, readWrt } from './wrt.js';

type Variable = 'input' | 'projection' | 'bias';
type GradientName = 'grad' | 'gradProjection' | 'gradBias';

export interface LinearCrossEntropyOptions extends Omit<CrossEntropyOptions, 'axis'> {
  /** `[classes]`, added to each row of logits. */
  bias?: Operand | null;
  /** The gradients to compute. The others are `null`. Default: all. */
  wrt?: readonly Variable[];
}

/** `W` lists the gradients that were asked for. */
export interface LinearGradients<
  H = unknown,
  D extends RealDtype = RealDtype,
  W extends readonly Variable[] = Everything,
> extends Owned {
  grad: IfWanted<W, 'input', RealTensor<H, D>>;
  gradProjection: IfWanted<W, 'projection', RealTensor<H, D>>;
  /** `null` also when there is no bias. */
  gradBias: IfWanted<W, 'bias', RealTensor<H, D> | null>;
}

export interface LinearCrossEntropyResult<
  H = unknown,
  D extends RealDtype = RealDtype,
  W extends readonly Variable[] = Everything,
> extends LinearGradients<H, D, W> {
  loss: LossTensor<H, D>;
  /** The sum of the weights of the positions that are not ignored, which is the mean's divisor. */
  totalWeight: LossTensor<H, D>;
}

type Everything = readonly ['input', 'projection', 'bias'];

export interface LinearCrossEntropyOps<H> {
  /** `crossEntropy` of `input` · `projection`ᵀ + `bias`, whose logits never exist whole. */
  linearCrossEntropy<const X extends Operand = Operand, const Y extends Operand = Operand>(
    input: X,
    projection: Y,
    target: Labels,
    options?: Given<LinearCrossEntropyOptions & OutOption>,
  ): LossTensor<H, Real<X, Y>>;
  /** The gradients of `linearCrossEntropy`. */
  linearCrossEntropyBackward<
    const X extends Operand = Operand,
    const Y extends Operand = Operand,
    const W extends readonly Variable[] = Everything,
  >(
    gradOutput: Operand,
    input: X,
    projection: Y,
    target: Labels,
    options?: Given<Omit<LinearCrossEntropyOptions, 'wrt'> & OutsOption<GradientName>> & { wrt?: W },
  ): LinearGradients<H, Real<X, Y>, W>;
  /** `linearCrossEntropy` and its gradients, from three products. */
  linearCrossEntropyWithGrad<
    const X extends Operand = Operand,
    const Y extends Operand = Operand,
    const W extends readonly Variable[] = Everything,
  >(
    input: X,
    projection: Y,
    target: Labels,
    options?: Given<
      Omit<LinearCrossEntropyOptions, 'wrt'> & WithGradOptions<GradientName | 'totalWeight'>
    > & { wrt?: W },
  ): LinearCrossEntropyResult<H, Real<X, Y>, W>;
}

const VARIABLES: readonly Variable[] = ['input', 'projection', 'bias'];

function readSizes<M>(call: OpCall<M>, input: Shape, projection: Shape): [features: number, classes: number] {
  const features = input.at(-1) ?? call.refuse('input must be [..., features], got the shape []');
  if (projection.length === 2 && projection[1] === features) return [features, projection[0]!];
  const remedy =
    projection.length === 2 && projection[0] === features
      ? '; it has a row for each class, so transpose it'
      : '';
  return call.refuse(
    `projection must be [classes, ${features}] for input ${formatShape(input)}, got ${formatShape(projection)}${remedy}`,
  );
}

function run<M>(call: OpCall<M>, loss: LossRequest<M>, x: unknown, w: unknown, t: unknown): void {
  const { options } = loss;
  const input = call.take('input', x);
  const projection = call.take('projection', w);
  const target = call.take('target', t);
  const bias = takeOption(call, 'bias', options.bias);
  const weight = takeOption(call, 'weight', options.weight);
  const sequence = takeSequence(call, options);
  const wrt = readWrt(call, options.wrt, VARIABLES);
  const dtype = sharedDtype(call, REAL_DTYPES, input, projection, bias);
  const [features, classes] = readSizes(call, input.shape, projection.shape);
  checkEmptyRows(call, projection, [classes]);
  checkShape(
    call,
    target,
    input.shape.slice(0, -1),
    `a label for each row of input ${formatShape(input.shape)}`,
  );
  if (bias)
    checkShape(call, bias, [classes], `an entry for each row of projection ${formatShape(projection.shape)}`);
  const ignoreIndex = readIgnoreIndex(call, options.ignoreIndex);
  const labelSmoothing = numberOption(call.op, 'labelSmoothing', options.labelSmoothing, 0, FRACTION);
  const adjustments = readAdjustments(call, options, labelSmoothing);
  const tokens = sequence && planTokenLabels(call, sequence, target, target.shape, classes, ignoreIndex);

  function gradient(name: GradientName, of: Variable, source: Source<M> | null): M | null {
    if (source && wrt.includes(of))
      return loss.output(name, source.shape, dtype, of === 'input' ? of : undefined);
    if (loss.wants(name) && loss.given(name) !== undefined)
      call.refuse(`out.${name} is given, but ${source ? `wrt leaves out '${of}'` : 'there is no bias'}`);
    return null;
  }

  const plan: LinearCrossEntropyPlan<M> = {
    dtype,
    rows: target.size,
    features,
    classes,
    ignoreIndex: tokens ? IGNORED_TOKEN : ignoreIndex,
    labelSmoothing,
    adjustments,
    reduction: loss.reduction,
    emptyMean: loss.emptyMean,
    input: call.input(input, dtype),
    projection: call.input(projection, dtype),
    bias: bias && call.input(bias, dtype),
    labels: tokens ? tokenLabelsOf(tokens) : labelInput(call, target),
    weight: weightInput(call, weight, classes, dtype),
    normalizer: loss.normalizer(dtype),
    gradOutput: loss.gradOutput(target.shape, dtype),
    loss: loss.loss(target.shape, dtype),
    grad: gradient('grad', 'input', input),
    gradProjection: gradient('gradProjection', 'projection', projection),
    gradBias: gradient('gradBias', 'bias', bias),
    totalWeight: loss.output('totalWeight', SCALAR, computeDtype(dtype)),
    fault: tokens ? null : call.expectFaults(explainLabel(classes, ignoreIndex)),
  };
  if (tokens) runTokenLabels(call, tokens);
  call.run('linearCrossEntropy', plan);
}

export const linearCrossEntropyOps: Definitions<LinearCrossEntropyOps<unknown>> = lossDefinitions(
  'linearCrossEntropy',
  {
    dtypes: REAL_DTYPES,
    kernels: ['linearCrossEntropy'],
    operands: [
      INPUT,
      { name: 'projection', gradient: 'gradProjection' },
      { name: 'target', gradient: null, mayBeLabels: true },
    ],
    options: ['weight', 'ignoreIndex', ...CROSS_ENTROPY_OPTIONS, 'bias', 'wrt'],
    variableOptions: [{ name: 'bias', gradient: 'gradBias' }],
    extras: ['totalWeight'],
    run,
  },
);
