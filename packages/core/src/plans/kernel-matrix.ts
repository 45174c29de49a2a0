import type { VectorView } from './matrix.js';

/**
 * A Gaussian process's kernel as data, so that one compiled program serves every kernel. It is a binary tree whose
 * nodes are numbered leaves first, and then joins. A join comes after both of its children, so the last node is the root.
 */
export interface KernelTree<M> {
  /** From 1 to 16. There is one join fewer. */
  leaves: number;
  parameters: number;
  /**
   * `int32`, in three runs:
   * - Five for each leaf: its type, the place of its variance among the parameters, how many lengthscales follow that,
   *   where its columns start in this table, and how many they are. `alpha` or `period` follows the lengthscales.
   *   From 0, the types are `rbf`, `matern12`, `matern32`, `matern52`, `rationalQuadratic`, `periodic`, `linear` and `constant`.
   * - Three for each join: 1 for a product or 0 for a sum, and its two children.
   * - The leaves' columns. A leaf has one lengthscale for them all, or one each, or none if its type takes none.
   */
  structure: M;
  /** In the plan's dtype: the parameters, and then their reciprocals. All are positive and normal. */
  numbers: M;
}

/** out[s, i, j] = kernel(a[s, i], b[s, j]). Only `features`, the length of a point, may be 0. */
export interface KernelMatrixPlan<M> {
  dtype: 'float32' | 'float64';
  batch: number;
  rows: number;
  columns: number;
  features: number;
  /** Each set of points is dense. */
  a: VectorView<M>;
  b: VectorView<M>;
  kernel: KernelTree<M>;
  out: M;
}
