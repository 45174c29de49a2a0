import type { Labels, Operand } from '../api/operand.js';
import type { Owned, Tensor } from '../api/tensor.js';
import { computeDtype, type Dtype, REAL_DTYPES, type RealDtype } from '../dtype.js';
import { readOptions } from '../options.js';
import type { OpCall, Output } from '../runtime/op-call.js';
import type { Shape } from '../shape.js';
import type { Definitions } from './definition.js';
import { bundle, type Given, type LossTensor, type OutsOption, readOuts, type Real } from './results.js';
import { takeTranscripts, TRANSCRIPT_OPTIONS, type TranscriptOptions } from './transcripts.js';

export interface CtcAlignResult<H = unknown, D extends RealDtype = RealDtype> extends Owned {
  /** `[batch, frames]`: the class at each frame. It is -1 past an utterance's end, and where there is no alignment. */
  path: Tensor<'int32'> & H;
  /** `[batch]`: the log probability of that path, or `-Infinity`. */
  logProb: LossTensor<H, D>;
  /** `[batch, longest, 2]`: each label's first frame and the frame after its last, or -1. */
  spans: Tensor<'int32'> & H;
}

export interface CtcAlignOps<H> {
  /** Forced alignment: the likeliest way to lay each transcript over its logits `[batch, frames, classes]`. */
  ctcAlign<const X extends Operand = Operand>(
    input: X,
    target: Labels,
    options?: Given<TranscriptOptions & OutsOption<'path' | 'logProb' | 'spans'>>,
  ): CtcAlignResult<H, Real<X>>;
}

const OPTIONS = [...TRANSCRIPT_OPTIONS, 'out'];
const RESULTS = ['path', 'logProb', 'spans'];

function ctcAlign<M>(call: OpCall<M>, x: unknown, t: unknown, given: unknown): object {
  const options = readOptions(call.op, given, OPTIONS);
  const outs = readOuts(call, options.out, RESULTS);
  const { batchShape, plan, explain } = takeTranscripts(call, x, t, options);
  const result = (name: string, tail: Shape, dtype: Dtype): Output<M> =>
    call.output(outs[name] ? `out.${name}` : name, outs[name], [...batchShape, ...tail], dtype);
  const path = result('path', [plan.frames], 'int32');
  const logProb = result('logProb', [], computeDtype(plan.dtype));
  const spans = result('spans', [plan.longest, 2], 'int32');
  call.run('ctcAlign', {
    ...plan,
    path: path.memory,
    logProb: logProb.memory,
    spans: spans.memory,
    fault: call.expectFaults(explain),
  });
  return bundle(RESULTS, [path, logProb, spans]);
}

export const ctcAlignOps: Definitions<CtcAlignOps<unknown>> = {
  ctcAlign: { dtypes: REAL_DTYPES, kernels: ['ctcAlign'], method: ctcAlign },
};
