import type { LossPlan } from './loss.js';
import type { TranscriptsPlan } from './transcripts.js';

/**
 * A term is an utterance. For a mean, each is first divided by its transcript's length, or by 1 if that is 0.
 *
 * An utterance with no alignment costs infinity, and its gradient is 0, as is that of a skipped frame. One that is NaN
 * has a NaN gradient in its own frames, and a faulty one in all frames.
 */
export interface CtcLossPlan<M> extends LossPlan<M>, TranscriptsPlan<M> {
  /** An utterance with no alignment costs 0 instead. */
  zeroInfinity: boolean;
}
