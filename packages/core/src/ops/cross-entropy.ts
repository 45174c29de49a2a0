import type { Labels, Operand } from '../api/operand.js';
import { computeDtype, REAL_DTYPES } from '../dtype.js';
import { FRACTION, NOT_NEGATIVE, numberOption, type Options } from '../options.js';
import type { Adjustments, CrossEntropyPlan } from '../plans/index.js';
import type { OpCall } from '../runtime/op-call.js';
import { sameShape, SCALAR, withoutAxis } from '../shape.js';
import {
  checkLabelShape,
  CLASS_LOSS_OPTIONS,
  classLayout,
  type ClassLossOptions,
  type ClassLossResult,
  explainLabel,
  LABELLED_OPERANDS,
  readClassAxis,
  readIgnoreIndex,
  weightInput,
} from './class-loss.js';
import type { Definitions } from './definition.js';
import { LOGIT_SCALE_OPTIONS, type LogitScaleOptions, readLogitScale } from './logit-scale.js';
import { lossDefinitions, type LossRequest, type WithGradOptions } from './loss.js';
import { checkEmptyRows, labelInput, realInput, sharedDtype, takeOption } from './operands.js';
import type { Given, LossTensor, OutOption, Real, RealTensor } from './results.js';
import {
  IGNORED_TOKEN,
  planTokenLabels,
  runTokenLabels,
  SEQUENCE_OPTIONS,
  sequenceOptionName,
  type SequenceOptions,
  takeSequence,
  tokenLabelsOf,
} from './token-labels.js';

export interface CrossEntropyOptions extends ClassLossOptions, SequenceOptions, LogitScaleOptions {
  /** From 0 to 1: the share of the target that is spread evenly over the classes. Default 0. */
  labelSmoothing?: number;
  /** Adds zLoss · logSumExp² at each position that is not ignored, with no class weight. Default 0. */
  zLoss?: number;
  /** Softmax focal loss: multiplies each term by (1 - p[target])^gamma. For labels without smoothing. Default 0. */
  gamma?: number;
}

/** What `linearCrossEntropy` shares, beyond the options of every class loss. */
export const CROSS_ENTROPY_OPTIONS = [
  'labelSmoothing',
  ...SEQUENCE_OPTIONS,
  ...LOGIT_SCALE_OPTIONS,
  'zLoss',
  'gamma',
];

export interface CrossEntropyOps<H> {
  /** `nllLoss` of `logSoftmax`, fused. A target of the input's own shape holds probabilities. */
  crossEntropy<const X extends Operand = Operand>(
    input: X,
    target: Labels,
    options?: Given<CrossEntropyOptions & OutOption>,
  ): LossTensor<H, Real<X>>;
  /** The gradient of `crossEntropy`. */
  crossEntropyBackward<const X extends Operand = Operand>(
    gradOutput: Operand,
    input: X,
    target: Labels,
    options?: Given<CrossEntropyOptions & OutOption>,
  ): RealTensor<H, Real<X>>;
  /** `crossEntropy` and its gradient in one pass. */
  crossEntropyWithGrad<const X extends Operand = Operand>(
    input: X,
    target: Labels,
    options?: Given<CrossEntropyOptions & WithGradOptions<'grad' | 'totalWeight'>>,
  ): ClassLossResult<H, Real<X>>;
}

/** `null` if they would change nothing. */
export function readAdjustments<M>(
  call: OpCall<M>,
  options: Options,
  labelSmoothing: number,
): Adjustments | null {
  const { softcap, temperature } = readLogitScale(call.op, options);
  const zLoss = numberOption(call.op, 'zLoss', options.zLoss, 0, NOT_NEGATIVE);
  const gamma = numberOption(call.op, 'gamma', options.gamma, 0, NOT_NEGATIVE);
  if (gamma > 0 && labelSmoothing > 0)
    call.refuse(`gamma needs a labelSmoothing of 0, got ${labelSmoothing}`);
  return softcap > 0 || temperature !== 1 || zLoss > 0 || gamma > 0
    ? { softcap, temperature, zLoss, gamma }
    : null;
}

function run<M>(call: OpCall<M>, loss: LossRequest<M>, x: unknown, t: unknown): void {
  const input = call.take('input', x);
  const target = call.take('target', t);
  const weight = takeOption(call, 'weight', loss.options.weight);
  const sequence = takeSequence(call, loss.options);
  const dtype = sharedDtype(call, REAL_DTYPES, input);
  const axis = readClassAxis(call, input, loss.options.axis);
  const ignoreIndex = readIgnoreIndex(call, loss.options.ignoreIndex);
  const { outer, classes, inner } = classLayout(input.shape, axis);
  const dense = sameShape(target.shape, input.shape);
  if (!dense)
    checkLabelShape(call, input.shape, target.shape, axis, ", or the input's own for probabilities");
  else if (ignoreIndex >= 0)
    call.refuse(`ignoreIndex ${ignoreIndex} needs labels, but target holds probabilities`);
  const positions = dense ? withoutAxis(input.shape, axis) : target.shape;
  checkEmptyRows(call, input, positions);
  const labelSmoothing = numberOption(call.op, 'labelSmoothing', loss.options.labelSmoothing, 0, FRACTION);
  const adjustments = readAdjustments(call, loss.options, labelSmoothing);
  if (dense && (sequence || adjustments?.gamma))
    call.refuse(
      `${sequence ? sequenceOptionName(sequence) : 'gamma'} needs labels, but target holds probabilities`,
    );
  if (sequence && axis !== positions.length)
    call.refuse(`${sequenceOptionName(sequence)} needs the classes on the last axis, got axis ${axis}`);
  const tokens = sequence && planTokenLabels(call, sequence, target, positions, classes, ignoreIndex);
  const isForward = !loss.wants('grad');
  const plan: CrossEntropyPlan<M> = {
    dtype,
    outer,
    classes,
    inner,
    ignoreIndex: tokens ? IGNORED_TOKEN : ignoreIndex,
    labelSmoothing,
    adjustments,
    reduction: loss.reduction,
    emptyMean: loss.emptyMean,
    input: call.input(input, dtype, isForward),
    labels: dense ? null : tokens ? tokenLabelsOf(tokens) : labelInput(call, target),
    probabilities: dense ? realInput(call, target, computeDtype(dtype), isForward) : null,
    weight: weightInput(call, weight, classes, dtype),
    normalizer: loss.normalizer(dtype),
    gradOutput: loss.gradOutput(positions, dtype),
    loss: loss.loss(positions, dtype),
    grad: loss.output('grad', input.shape, dtype, 'input'),
    totalWeight: loss.output('totalWeight', SCALAR, computeDtype(dtype)),
    fault: tokens ? null : call.expectFaults(explainLabel(classes, ignoreIndex)),
  };
  if (tokens) runTokenLabels(call, tokens);
  call.run('crossEntropy', plan);
}

export const crossEntropyOps: Definitions<CrossEntropyOps<unknown>> = lossDefinitions('crossEntropy', {
  dtypes: REAL_DTYPES,
  kernels: ['crossEntropy'],
  operands: LABELLED_OPERANDS,
  options: [...CLASS_LOSS_OPTIONS, ...CROSS_ENTROPY_OPTIONS],
  extras: ['totalWeight'],
  run,
});
