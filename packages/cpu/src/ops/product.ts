import type { Product } from '@loglik/core/backend';
import { kernels } from '../generated/arguments.js';
import type { CpuKernel } from './kernel.js';

/** A multiple of every engine's panel width. */
const PANEL_MULTIPLE = 96;
/** Enough blocks of results to keep the threads busy. It is fixed, so that no bit depends on their number. */
const WANTED_BLOCKS = 64;

/** Cuts a few deep products along the depth. Their parts take less memory than the operands. */
export function partDepth(product: Product<unknown>): number {
  const { dtype, batch, rows, columns, depth, leftTriangle, rightTriangle, needed } = product;
  const isFull = leftTriangle === 'full' && rightTriangle === 'full' && needed === 'full';
  // The kernel of these cuts them itself.
  if (isFull && (dtype === 'float32' || dtype === 'float64')) return depth;
  const chunk = dtype === 'float32' ? 2 * PANEL_MULTIPLE : PANEL_MULTIPLE;
  const blocks = batch * Math.ceil(rows / (2 * chunk)) * Math.ceil(columns / (2 * chunk));
  const shortestPart = 4 * Math.max(chunk, Math.min(rows, columns));
  const parts = Math.floor(Math.min(WANTED_BLOCKS / blocks, depth / shortestPart));
  return parts > 1 ? Math.ceil(depth / parts / chunk) * chunk : depth;
}

export const product: CpuKernel<'product'> = (launcher, plan, scratch) => {
  if (!plan.half) return launcher.run(kernels.product, plan, scratch);
  const { dtype, narrows, scale } = plan.half;
  return launcher.run(kernels.halfProduct, { product: plan, dtype, narrows, scale }, scratch);
};
