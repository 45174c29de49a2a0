import type { RealDtype } from '../dtype.js';
import type { FaultSlot, Typed } from './common.js';

/**
 * Utterances and their transcripts. `batch`, `frames` and `longest` may be 0. Labels and lengths are `uint8`, `int32`
 * or `int64`. Scratch memory is a few numbers a frame, and for each utterance in hand grows as `longest` · √`frames`.
 *
 * A fault is a length out of range, or a label within a transcript that is `blank`, `ignoreIndex` or no class. Its index
 * counts through `batch` input lengths, `batch` target lengths and then the labels, whichever of them are given. The
 * labels of an utterance with a bad length are not checked.
 */
export interface TranscriptsPlan<M> {
  dtype: RealDtype;
  batch: number;
  frames: number;
  classes: number;
  longest: number;
  /** Logits, `[batch, frames, classes]`. An utterance is NaN if the softmax of one of its frames is. */
  input: M;
  /** `[batch, longest]`. */
  labels: Typed<M>;
  /** `[batch]`. Later frames are skipped, whatever they hold. */
  inputLengths: Typed<M> | null;
  /** `[batch]`. Without it, a transcript ends at its last label that is not `ignoreIndex`. */
  targetLengths: Typed<M> | null;
  /** A class. */
  blank: number;
  ignoreIndex: number;
  fault: FaultSlot<M> | null;
}
