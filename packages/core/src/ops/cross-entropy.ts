import type { Operand } from '../api/operand.js';
import { computeDtype, REAL_DTYPES } from '../dtype.js';
import type { Typed } from '../kernels.js';
import { FRACTION, numberOption } from '../options.js';
import type { Call } from '../runtime/call.js';
import { sameShape, SCALAR, withoutAxis } from '../shape.js';
import {
  checkLabelShape,
  CLASS_LOSS_OPTIONS,
  classLayout,
  type ClassLossOptions,
  type ClassLossPlan,
  type ClassLossResult,
  explainLabel,
  readClassAxis,
  readIgnoreIndex,
  takeWeight,
  weightInput,
} from './class-loss.js';
import type { Definitions } from './definition.js';
import {
  LossCall,
  type LossForm,
  lossForms,
  type LossTensor,
  type OutOption,
  type RealTensor,
  type WithGradOptions,
} from './loss.js';
import { checkEmptyRows, labelInput, realInput, sharedDtype } from './operands.js';

/** Exactly one of `labels` and `probabilities` is given. */
export interface CrossEntropyPlan<M> extends ClassLossPlan<M> {
  input: M;
  /** `uint8`, `int32` or `int64`, one a position. */
  labels: Typed<M> | null;
  /** Of the input's shape, in any real or integer dtype. */
  probabilities: Typed<M> | null;
  labelSmoothing: number;
}

export interface CrossEntropyOptions extends ClassLossOptions {
  /** From 0 to 1: the share of the target that is spread evenly over the classes. Default 0. */
  labelSmoothing?: number;
}

export interface CrossEntropyOps<H> {
  /** `nllLoss` of `logSoftmax`, fused. A target of the input's own shape holds probabilities. */
  crossEntropy(input: Operand, target: Operand, options?: CrossEntropyOptions & OutOption): LossTensor<H>;
  /** The gradient of `crossEntropy`. */
  crossEntropyBackward(
    gradOutput: Operand,
    input: Operand,
    target: Operand,
    options?: CrossEntropyOptions & OutOption,
  ): RealTensor<H>;
  /** `crossEntropy` and its gradient in one pass. */
  crossEntropyWithGrad(
    input: Operand,
    target: Operand,
    options?: CrossEntropyOptions & WithGradOptions<'grad' | 'totalWeight'>,
  ): ClassLossResult<H>;
}

function run<M>(
  call: Call<M>,
  form: LossForm,
  gradOutput: unknown,
  x: unknown,
  t: unknown,
  options: unknown,
): unknown {
  const loss = new LossCall(call, form, gradOutput, options);
  const input = call.take('input', x);
  const target = call.take('target', t);
  const weight = takeWeight(call, loss.options.weight);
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
  return loss.result();
}

const { forward, backward, withGrad } = lossForms(
  [...CLASS_LOSS_OPTIONS, 'labelSmoothing'],
  ['grad'],
  ['totalWeight'],
);
const needs = { dtypes: REAL_DTYPES, kernels: ['crossEntropy'] } as const;

export const crossEntropyOps: Definitions<CrossEntropyOps<unknown>> = {
  crossEntropy: { ...needs, method: (call, x, t, o) => run(call, forward, 1, x, t, o) },
  crossEntropyBackward: { ...needs, method: (call, g, x, t, o) => run(call, backward, g, x, t, o) },
  crossEntropyWithGrad: { ...needs, method: (call, x, t, o) => run(call, withGrad, 1, x, t, o) },
};
