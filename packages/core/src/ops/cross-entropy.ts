import type { Labels, Operand } from '../api/operand.js';
import { computeDtype, REAL_DTYPES } from '../dtype.js';
import { FRACTION, numberOption } from '../options.js';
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
import { lossDefinitions, type LossRequest, type WithGradOptions } from './loss.js';
import { checkEmptyRows, labelInput, realInput, sharedDtype, takeOption } from './operands.js';
import type { Given, LossTensor, OutOption, Real, RealTensor } from './results.js';

export interface CrossEntropyOptions extends ClassLossOptions {
  /** From 0 to 1: the share of the target that is spread evenly over the classes. Default 0. */
  labelSmoothing?: number;
}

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

function run<M>(call: OpCall<M>, loss: LossRequest<M>, x: unknown, t: unknown): void {
  const input = call.take('input', x);
  const target = call.take('target', t);
  const weight = takeOption(call, 'weight', loss.options.weight);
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
  call.run('crossEntropy', {
    dtype,
    outer,
    classes,
    inner,
    ignoreIndex,
    labelSmoothing: numberOption(call.op, 'labelSmoothing', loss.options.labelSmoothing, 0, FRACTION),
    reduction: loss.reduction,
    emptyMean: loss.emptyMean,
    input: call.input(input, dtype),
    labels: dense ? null : labelInput(call, target),
    probabilities: dense ? realInput(call, target, computeDtype(dtype)) : null,
    weight: weightInput(call, weight, classes, dtype),
    normalizer: loss.normalizer(dtype),
    gradOutput: loss.gradOutput(positions, dtype),
    loss: loss.loss(positions, dtype),
    grad: loss.output('grad', input.shape, dtype, 'input'),
    totalWeight: loss.output('totalWeight', SCALAR, computeDtype(dtype)),
    fault: call.expectFaults(explainLabel(classes, ignoreIndex)),
  });
}

export const crossEntropyOps: Definitions<CrossEntropyOps<unknown>> = lossDefinitions('crossEntropy', {
  dtypes: REAL_DTYPES,
  kernels: ['crossEntropy'],
  operands: LABELLED_OPERANDS,
  options: [...CLASS_LOSS_OPTIONS, 'labelSmoothing'],
  extras: ['totalWeight'],
  run,
});
