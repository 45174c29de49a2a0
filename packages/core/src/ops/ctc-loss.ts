import type { Labels, Operand } from '../api/operand.js';
import { REAL_DTYPES } from '../dtype.js';
import { flagOption } from '../options.js';
import type { OpCall } from '../runtime/op-call.js';
import { LABELLED_OPERANDS } from './class-loss.js';
import type { Definitions } from './definition.js';
import { lossDefinitions, type LossOptions, type LossRequest, type WithGradOptions } from './loss.js';
import type { Given, LossResult, LossTensor, OutOption, Real, RealTensor } from './results.js';
import { takeTranscripts, TRANSCRIPT_OPTIONS, type TranscriptOptions } from './transcripts.js';

export interface CtcLossOptions extends LossOptions, TranscriptOptions {
  /** A transcript that cannot fit its frames costs 0, and not `Infinity`. Default `false`. */
  zeroInfinity?: boolean;
}

export interface CtcLossOps<H> {
  /**
   * Connectionist temporal classification: the negative log likelihood of the transcripts `[batch, longest]`, over all
   * of their alignments to the logits `[batch, frames, classes]`.
   */
  ctcLoss<const X extends Operand = Operand>(
    input: X,
    target: Labels,
    options?: Given<CtcLossOptions & OutOption>,
  ): LossTensor<H, Real<X>>;
  /** The gradient of `ctcLoss`. */
  ctcLossBackward<const X extends Operand = Operand>(
    gradOutput: Operand,
    input: X,
    target: Labels,
    options?: Given<CtcLossOptions & OutOption>,
  ): RealTensor<H, Real<X>>;
  /** `ctcLoss` and its gradient together. */
  ctcLossWithGrad<const X extends Operand = Operand>(
    input: X,
    target: Labels,
    options?: Given<CtcLossOptions & WithGradOptions<'grad'>>,
  ): LossResult<H, Real<X>>;
}

function run<M>(call: OpCall<M>, loss: LossRequest<M>, x: unknown, t: unknown): void {
  const zeroInfinity = flagOption(call.op, 'zeroInfinity', loss.options.zeroInfinity);
  const { batchShape, plan, explain } = takeTranscripts(call, x, t, loss.options);
  const { dtype, frames, classes } = plan;
  call.run('ctcLoss', {
    ...plan,
    zeroInfinity,
    reduction: loss.reduction,
    emptyMean: loss.emptyMean,
    normalizer: loss.normalizer(dtype),
    gradOutput: loss.gradOutput(batchShape, dtype),
    loss: loss.loss(batchShape, dtype),
    grad: loss.output('grad', [...batchShape, frames, classes], dtype, 'input'),
    fault: call.expectFaults(explain),
  });
}

export const ctcLossOps: Definitions<CtcLossOps<unknown>> = lossDefinitions('ctcLoss', {
  dtypes: REAL_DTYPES,
  kernels: ['ctcLoss'],
  operands: LABELLED_OPERANDS,
  options: [...TRANSCRIPT_OPTIONS, 'zeroInfinity'],
  run,
});
