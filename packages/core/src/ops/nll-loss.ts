import type { Labels, Operand } from '../api/operand.js';
import { computeDtype, REAL_DTYPES } from '../dtype.js';
import type { OpCall } from '../runtime/op-call.js';
import { SCALAR } from '../shape.js';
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
import { labelInput, sharedDtype, takeOption } from './operands.js';
import type { Given, LossTensor, OutOption, Real, RealTensor } from './results.js';

export interface NllLossOps<H> {
  /** Negative log-likelihood of log-probabilities: `-weight[t] * input[t]` at each position. */
  nllLoss<const X extends Operand = Operand>(
    input: X,
    target: Labels,
    options?: Given<ClassLossOptions & OutOption>,
  ): LossTensor<H, Real<X>>;
  /** The gradient of `nllLoss`. It uses only the shape and dtype of `input`. */
  nllLossBackward<const X extends Operand = Operand>(
    gradOutput: Operand,
    input: X,
    target: Labels,
    options?: Given<ClassLossOptions & OutOption>,
  ): RealTensor<H, Real<X>>;
  /** `nllLoss` and its gradient in one pass. */
  nllLossWithGrad<const X extends Operand = Operand>(
    input: X,
    target: Labels,
    options?: Given<ClassLossOptions & WithGradOptions<'grad' | 'totalWeight'>>,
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
}

export const nllLossOps: Definitions<NllLossOps<unknown>> = lossDefinitions('nllLoss', {
  dtypes: REAL_DTYPES,
  kernels: ['nllLoss'],
  operands: LABELLED_OPERANDS,
  options: CLASS_LOSS_OPTIONS,
  extras: ['totalWeight'],
  run,
});
