import type { Operand } from '../api/operand.js';
import { computeDtype, REAL_DTYPES } from '../dtype.js';
import type { Typed } from '../kernels.js';
import type { Call } from '../runtime/call.js';
import { SCALAR } from '../shape.js';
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
import { labelInput, sharedDtype } from './operands.js';

export interface NllLossPlan<M> extends ClassLossPlan<M> {
  /** `null` when there is no `loss` to make. */
  input: M | null;
  /** `uint8`, `int32` or `int64`, one a position. */
  labels: Typed<M>;
}

export interface NllLossOps<H> {
  /** Negative log-likelihood of log-probabilities: `-weight[t] * input[t]` at each position. */
  nllLoss(input: Operand, target: Operand, options?: ClassLossOptions & OutOption): LossTensor<H>;
  /** The gradient of `nllLoss`. It uses only the shape and dtype of `input`. */
  nllLossBackward(
    gradOutput: Operand,
    input: Operand,
    target: Operand,
    options?: ClassLossOptions & OutOption,
  ): RealTensor<H>;
  /** `nllLoss` and its gradient in one pass. */
  nllLossWithGrad(
    input: Operand,
    target: Operand,
    options?: ClassLossOptions & WithGradOptions<'grad' | 'totalWeight'>,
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
  checkLabelShape(call, input.shape, target.shape, axis);
  call.run('nllLoss', {
    dtype,
    outer,
    classes,
    inner,
    ignoreIndex,
    reduction: loss.reduction,
    emptyMean: loss.emptyMean,
    input: loss.wants('loss') ? call.input(input, dtype) : null,
    labels: labelInput(call, target),
    weight: weightInput(call, weight, classes, dtype),
    normalizer: loss.normalizer(dtype),
    gradOutput: loss.gradOutput(target.shape, dtype),
    loss: loss.loss(target.shape, dtype),
    grad: loss.output('grad', input.shape, dtype, 'input'),
    totalWeight: loss.output('totalWeight', SCALAR, computeDtype(dtype)),
    fault: call.expectFaults(explainLabel(classes, ignoreIndex)),
  });
  return loss.result();
}

const { forward, backward, withGrad } = lossForms(CLASS_LOSS_OPTIONS, ['grad'], ['totalWeight']);
const needs = { dtypes: REAL_DTYPES, kernels: ['nllLoss'] } as const;

export const nllLossOps: Definitions<NllLossOps<unknown>> = {
  nllLoss: { ...needs, method: (call, x, t, o) => run(call, forward, 1, x, t, o) },
  nllLossBackward: { ...needs, method: (call, g, x, t, o) => run(call, backward, g, x, t, o) },
  nllLossWithGrad: { ...needs, method: (call, x, t, o) => run(call, withGrad, 1, x, t, o) },
};
