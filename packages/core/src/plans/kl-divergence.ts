import type { Typed } from './common.js';
import type { LossPlan } from './loss.js';

/**
 * With r = ln p - ln q, a position costs Σ q · (exp(r) - 1 - r). No term of that is negative, and none cancels when the
 * rows are close. The mean's divisor is the number of kept positions. `positions` may be 0, and `classes` only then.
 */
export interface KlDivergencePlan<M> extends Omit<LossPlan<M>, 'fault'> {
  positions: number;
  classes: number;
  /** As in `LogitScale`, for both operands. */
  temperature: number;
  /** `[positions, classes]`. */
  input: M;
  /** The same, in any real or integer dtype. */
  target: Typed<M>;
  /** What `tokenLabels` gave for a mask alone, or `null` to keep every position. */
  labels: M | null;
}
