import {
  BYTES_PER_ELEMENT,
  type CholeskyInversePlan,
  type FactorGradientPlan,
  type Scratch,
} from '@loglik/core/backend';
import type { Pointer } from '../addon.js';
import type { Gpu } from '../gpu.js';
import { blend } from '../primitives/blend.js';
import { launchProduct, LOWER } from '../primitives/matmul.js';
import { TiledSolver } from './cholesky-solve.js';
import { adjoint, conjugated, denseView, lowerView, reversed, transposed } from './matrix.js';
import { launchPacked } from './packed.js';
import { SmallKernels } from './small.js';

const SMALL = new SmallKernels('cholesky-inverse', 'choleskyInverseSmall', {
  float32: 44,
  float64: 24,
  complex64: 28,
  complex128: 20,
});

/** kernels/cholesky-inverse.cu gives the method. */
export function choleskyInverse(
  gpu: Gpu,
  plan: CholeskyInversePlan<Pointer>,
  scratch: Scratch<Pointer>,
): void {
  const { dtype, batch, n, factor, out } = plan;
  if (SMALL.launch(gpu, plan, {}, (small) => small.pointer(factor).pointer(out))) return;
  const views = {
    input: reversed(adjoint(lowerView(plan, factor)), n, dtype),
    out: reversed(denseView(out, n, n), n, dtype),
  };
  if (launchPacked(gpu, 'cholesky-inverse', 'choleskyInversePacked', plan, views)) return;

  const zTransposed = denseView(scratch(batch * n * n * BYTES_PER_ELEMENT[dtype]), n, n);
  const solver = new TiledSolver(gpu, plan, factor, n, scratch);
  solver.solve(solver.adjoint, null, zTransposed);
  const product = {
    dtype,
    batch,
    rows: n,
    columns: n,
    depth: n,
    left: transposed(zTransposed),
    right: adjoint(zTransposed),
    out: views.out,
    leftSide: LOWER,
    rightSide: LOWER,
    neededSide: LOWER,
    accumulates: false,
    mirrors: true,
    splitDepth: n,
  };
  launchProduct(gpu, product, solver.tiling);
}

const NEGATED_SUM = [-1, -1] as const;

/**
 * The lower triangle of -L⁻ᴴ L⁻¹ (G + Gᴴ) L⁻ᴴ, in place. Each of the last two solves needs only the lower triangle
 * of the one before, which leaves 5n³/3 of the 3n³ flops.
 */
export function tiledInverseBackward(
  gpu: Gpu,
  plan: FactorGradientPlan<Pointer>,
  scratch: Scratch<Pointer>,
): void {
  const { dtype, batch, n, out } = plan;
  const factors = { lower: NEGATED_SUM, diagonal: NEGATED_SUM, upper: NEGATED_SUM };
  blend(gpu, { dtype, batch, n, info: null, input: plan.gradOutput, out, ...factors });
  const solver = new TiledSolver(gpu, plan, plan.factor, n, scratch);
  const rows = lowerView(plan, out);
  const columns = transposed(rows);
  const columnsReversed = reversed(columns, n, dtype);
  solver.solve(solver.forward, columns, columns);
  solver.solve(conjugated(solver.forward), rows, rows, true);
  solver.solve(solver.adjoint, columnsReversed, columnsReversed, true);
}
