import { BYTES_PER_ELEMENT, type CholeskyInversePlan, type Scratch } from '@loglik/core/backend';
import type { Pointer } from '../addon.js';
import type { Gpu } from '../gpu.js';
import { launchProduct, LOWER } from '../primitives/matmul.js';
import { TiledSolver } from './cholesky-solve.js';
import { adjoint, denseView, reversed, transposed } from './matrix.js';
import { SmallKernels } from './small.js';

const SMALL = new SmallKernels('cholesky-inverse', 'choleskyInverseSmall');

/** kernels/cholesky-inverse.cu gives the method. */
export function choleskyInverse(
  gpu: Gpu,
  plan: CholeskyInversePlan<Pointer>,
  scratch: Scratch<Pointer>,
): void {
  const { dtype, batch, n, factor, out } = plan;
  if (SMALL.launch(gpu, plan, {}, (small) => small.pointer(factor).pointer(out))) return;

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
    out: reversed(denseView(out, n, n), n, dtype),
    leftSide: LOWER,
    rightSide: LOWER,
    neededSide: LOWER,
    accumulates: false,
    mirrors: true,
    splitDepth: n,
  };
  launchProduct(gpu, product, solver.tiling);
}
