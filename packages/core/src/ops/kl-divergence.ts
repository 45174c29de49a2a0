import type { Operand } from '../api/operand.js';
import { computeDtype, REAL_DTYPES } from '../dtype.js';
import type { KlDivergencePlan } from '../plans/index.js';
import type { OpCall } from '../runtime/op-call.js';
import { sizeOf } from '../shape.js';
import { readRows } from './class-loss.js';
import { type Definitions, INPUT } from './definition.js';
import { readTemperature, type TemperatureOption } from './logit-scale.js';
import { lossDefinitions, type LossOptions, type LossRequest, type WithGradOptions } from './loss.js';
import { checkShape, realInput, sharedDtype } from './operands.js';
import type { Given, LossResult, LossTensor, OutOption, Real, RealTensor } from './results.js';
import {
  type AttentionMaskOption,
  IGNORED_TOKEN,
  planTokenLabels,
  runTokenLabels,
  takeSequence,
} from './token-labels.js';

export interface KlDivergenceOptions extends LossOptions, TemperatureOption, AttentionMaskOption {}

export interface KlDivergenceOps<H> {
  /** Σ q (ln q - ln p) along the last axis, where p is the softmax of `input` and q that of `target`. Both hold logits. */
  klDivergence<const X extends Operand = Operand>(
    input: X,
    target: Operand,
    options?: Given<KlDivergenceOptions & OutOption>,
  ): LossTensor<H, Real<X>>;
  /** The gradient of `klDivergence` by `input`. */
  klDivergenceBackward<const X extends Operand = Operand>(
    gradOutput: Operand,
    input: X,
    target: Operand,
    options?: Given<KlDivergenceOptions & OutOption>,
  ): RealTensor<H, Real<X>>;
  /** `klDivergence` and its gradient together. */
  klDivergenceWithGrad<const X extends Operand = Operand>(
    input: X,
    target: Operand,
    options?: Given<KlDivergenceOptions & WithGradOptions<'grad'>>,
  ): LossResult<H, Real<X>>;
}

function run<M>(call: OpCall<M>, loss: LossRequest<M>, x: unknown, t: unknown): void {
  const input = call.take('input', x);
  const target = call.take('target', t);
  const sequence = takeSequence(call, loss.options);
  const dtype = sharedDtype(call, REAL_DTYPES, input);
  const { shape, classes } = readRows(call, input);
  checkShape(call, target, input.shape, 'the shape of input');
  const temperature = readTemperature(call.op, loss.options);
  call.need('klDivergence');
  const tokens = sequence && planTokenLabels(call, sequence, null, shape, 1, IGNORED_TOKEN);
  const isForward = !loss.wants('grad');
  const plan: KlDivergencePlan<M> = {
    dtype,
    positions: sizeOf(shape),
    classes,
    temperature,
    reduction: loss.reduction,
    emptyMean: loss.emptyMean,
    input: call.input(input, dtype, isForward),
    target: realInput(call, target, computeDtype(dtype), isForward),
    labels: tokens && tokens.out,
    normalizer: loss.normalizer(dtype),
    gradOutput: loss.gradOutput(shape, dtype),
    loss: loss.loss(shape, dtype),
    grad: loss.output('grad', input.shape, dtype, 'input'),
  };
  if (tokens) runTokenLabels(call, tokens);
  call.run('klDivergence', plan);
}

export const klDivergenceOps: Definitions<KlDivergenceOps<unknown>> = lossDefinitions('klDivergence', {
  dtypes: REAL_DTYPES,
  kernels: ['klDivergence', 'tokenLabels'],
  operands: [INPUT, { name: 'target', gradient: null }],
  options: ['temperature', 'attentionMask'],
  run,
});
