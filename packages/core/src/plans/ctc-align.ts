import type { TranscriptsPlan } from './transcripts.js';

/**
 * Of equally likely alignments, it takes the one that is furthest on at the last frame where they differ. An utterance
 * that has no alignment, is NaN or is faulty has -1 throughout `path` and `spans`.
 */
export interface CtcAlignPlan<M> extends TranscriptsPlan<M> {
  /** `int32` `[batch, frames]`, with -1 at skipped frames. */
  path: M;
  /** `[batch]`, in the compute dtype. With no alignment it is -Infinity, and on a fault NaN. */
  logProb: M;
  /** `int32` `[batch, longest, 2]`, with -1 past a transcript's end. */
  spans: M;
}
