// Plans that the primitives have replaced. Core still hands them to a driver that has only these.
import type { MatrixDtype } from '../dtype.js';
import type { Triangle } from './matrix.js';
import type { MultivariateLayout } from './multivariate-gaussian-nll-loss.js';
import type { StridedAxis, StridedSumPlan } from './strided-sum.js';

/** @deprecated Use `StridedAxis`. */
export type GatherAxis = StridedAxis;

/** @deprecated Supply `stridedSum`. */
export type GatherPlan<M> = Omit<StridedSumPlan<M>, 'accumulate'>;

/** @deprecated Supply `product`. */
export interface MatmulOperand<M> {
  memory: M;
  /** The product uses the conjugate transpose of what is stored. */
  adjoint: boolean;
  /** The triangle of the stored square matrix that counts. The rest is taken as 0, whatever it holds. */
  triangle: Triangle;
}

/**
 * `Product`, for dense matrices.
 * @deprecated Supply `product`.
 */
export interface MatmulPlan<M> {
  dtype: MatrixDtype;
  batch: number;
  rows: number;
  columns: number;
  depth: number;
  left: MatmulOperand<M>;
  right: MatmulOperand<M>;
  accumulate: boolean;
  needed: Triangle;
  out: M;
}

/**
 * out[g, i, c] = input[g, c, i] - target[g, c, i]. Never empty.
 * @deprecated Supply `scaledSum`.
 */
export interface MultivariateResidualPlan<M> extends MultivariateLayout {
  input: M;
  target: M;
  out: M;
}
