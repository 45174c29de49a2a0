import type { ElementwiseLossPlan } from './elementwise-loss.js';

/**
 * A term is exp(x) - t · x, and its slope is exp(x) - t. A target is 0 or more. Where it is 0, t · x is skipped.
 * Beside a finite target, a term whose exp(x) is infinite is +Infinity.
 */
export interface PoissonNllLossPlan<M> extends ElementwiseLossPlan<M> {
  /**
   * Adds ln Γ(t + 1) to each term. For a large t the three parts nearly cancel, so take the sum as
   * t · (exp(d) - 1 - d), with d = x - ln t, plus ln(2πt) / 2 and the tail of Stirling's series.
   */
  full: boolean;
}
