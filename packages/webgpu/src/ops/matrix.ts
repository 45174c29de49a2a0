import { BYTES_PER_ELEMENT, isComplex, type MatrixPlan, type MatrixView } from '@loglik/core/backend';
import { ceilDiv, powerOfTwoAbove } from '../arithmetic.js';
import { faultRadix, faultWord } from '../device/fault-format.js';
import { THREADS } from '../device/limits.js';
import type { Memory } from '../device/memory.js';
import { shaders, type MatrixFaultArguments, type TriangleTeamArguments } from '../generated/shaders.js';
import type { Gpu } from './context.js';

type Plan = MatrixPlan<Memory>;
export type View = MatrixView<Memory>;

export function scalarBytes({ dtype }: Pick<Plan, 'dtype'>): number {
  return BYTES_PER_ELEMENT[dtype];
}

/** Whether its rows are stored as columns. */
export function isTransposed(view: View): boolean {
  return view.columnStride !== 1;
}

/** The elements from one stored row to the next. */
export function pitchOf(view: View): number {
  return isTransposed(view) ? view.columnStride : view.rowStride;
}

/** What block-in.wgsl and block-out.wgsl take. The view starts at a row and a column that are multiples of 4. */
export function blocksOf({ dtype }: Plan, view: View): TriangleTeamArguments['input'] {
  const { memory, offset, batchStride } = view;
  const pitch = pitchOf(view);
  const asQuads = !isComplex(dtype) && pitch % 4 === 0;
  return { memory, offset, pitch, batchStride, isTransposed: isTransposed(view), asQuads };
}

/** The workgroup memory for a block of shared-blocks.wgsl, with a word for a failure beside it. */
export function slotBytes(plan: Plan): number {
  return 16 * scalarBytes(plan) + Uint32Array.BYTES_PER_ELEMENT;
}

/** The most blocks that a workgroup can share: a power of two. */
export function maxSlots({ tuning }: Gpu, plan: Plan): number {
  return 2 ** Math.floor(Math.log2(tuning.sharedBytes / slotBytes(plan)));
}

export function matrixFaultOf(
  { fault, n }: Pick<Plan, 'fault' | 'n'>,
  status: Memory | null,
): MatrixFaultArguments {
  return { status, faults: fault?.memory ?? null, faultWord: faultWord(fault), faultRadix: faultRadix(n) };
}

/** Reports each factor's first diagonal entry that is 0 or not finite, and gives the statuses. */
export function checkDiagonals(gpu: Gpu, plan: Plan, factor: Memory): Memory {
  const { batch, n } = plan;
  const status = plan.info ?? gpu.scratch(4 * batch);
  const lanes = Math.min(powerOfTwoAbove(n), THREADS);
  gpu.run(shaders.checkDiagonal, ceilDiv(batch, THREADS / lanes), {
    matrixFault: matrixFaultOf(plan, status),
    complex: isComplex(plan.dtype),
    factor,
    batch,
    n,
    lanes,
  });
  return status;
}

/** Fills with NaN each matrix whose status is not 0. */
export function fillFailed(gpu: Gpu, plan: Plan, status: Memory, out: Memory): void {
  const words = (plan.n * plan.n * scalarBytes(plan)) / 4;
  const parts = ceilDiv(words, 1024 * THREADS);
  gpu.run(shaders.fillFailed, plan.batch * parts, { status, out, words, parts });
}
