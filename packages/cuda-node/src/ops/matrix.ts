import type { MatrixDtype } from '@loglik/core';
import { BYTES_PER_ELEMENT, type MatrixPlan } from '@loglik/core/backend';
import type { Pointer } from '../addon.js';
import { faultPointer } from '../faults.js';
import { ceilPowerOfTwo, type Gpu } from '../gpu.js';
import type { Parameters } from '../parameters.js';

/** A `View` of kernels/matrix/view.cuh. Strides are in elements. */
export interface View {
  readonly data: Pointer;
  readonly batchStride: number;
  readonly rowStride: number;
  readonly columnStride: number;
  readonly isConjugate: boolean;
}

export function denseView(data: Pointer, rows: number, columns: number): View {
  return { data, batchStride: rows * columns, rowStride: columns, columnStride: 1, isConjugate: false };
}

export function transposed(view: View): View {
  return { ...view, rowStride: view.columnStride, columnStride: view.rowStride };
}

export function conjugated(view: View): View {
  return { ...view, isConjugate: !view.isConjugate };
}

export function adjoint(view: View): View {
  return conjugated(transposed(view));
}

/** Its `n` columns from the last to the first. */
export function columnsReversed(view: View, n: number, dtype: MatrixDtype): View {
  const data = view.data + (n - 1) * view.columnStride * BYTES_PER_ELEMENT[dtype];
  return { ...view, data, columnStride: -view.columnStride };
}

export function reversed(view: View, n: number, dtype: MatrixDtype): View {
  return columnsReversed(transposed(columnsReversed(transposed(view), n, dtype)), n, dtype);
}

/** The plan's triangle as a lower one. */
export function lowerView({ n, upper }: MatrixPlan<Pointer>, data: Pointer): View {
  return upper ? adjoint(denseView(data, n, n)) : denseView(data, n, n);
}

export function writeView(parameters: Parameters, view: View): Parameters {
  return parameters
    .pointer(view.data)
    .int(view.batchStride)
    .int(view.rowStride)
    .int(view.columnStride)
    .int(view.isConjugate);
}

/** A `MatrixBatch`. */
export function writeBatch(parameters: Parameters, plan: MatrixPlan<Pointer>): Parameters {
  return parameters.int(plan.batch).int(plan.n).pointer(plan.info).pointer(faultPointer(plan.fault));
}

/** As `paddedWidth` of kernels/matrix/element.cuh, in bytes. */
function paddedRowBytes(width: number, dtype: MatrixDtype): number {
  return 16 * ((Math.ceil((width * BYTES_PER_ELEMENT[dtype]) / 16) + 1) | 1);
}

/** A family's kernel names by size, built once since a launch looks one up. */
export function sizedNames(family: string): readonly string[] {
  return Array.from({ length: 65 }, (_, size) => `${family}${size}`);
}

/** The lanes that take one matrix in the kernels of kernels/matrix/small.cuh, or 0 if it is too large for them. */
export function smallLanes(gpu: Gpu, n: number): number {
  return n <= gpu.tuning.maxSmallMatrix ? Math.max(2, ceilPowerOfTwo(n)) : 0;
}

export function launchSmall(gpu: Gpu, dtype: MatrixDtype, lanes: number, tasks: number): void {
  // Few matrices spread over more multiprocessors.
  const threads = tasks * lanes <= 64 * gpu.multiprocessors ? 32 : 64;
  gpu.launch(
    (tasks * lanes) / threads,
    threads,
    (threads / lanes) * (lanes * paddedRowBytes(lanes, dtype) + 16),
  );
}

export interface Tiling {
  readonly size: number;
  readonly threads: number;
  readonly tileBytes: number;
  /** For a tile, or for the panels of a product, which share their memory with one. */
  readonly workBytes: number;
}

function tilingOf(size: number, dtype: MatrixDtype): Tiling {
  const tileBytes = size * paddedRowBytes(size, dtype);
  const panelBytes = 4 * 16 * (size + 4) * BYTES_PER_ELEMENT[dtype];
  return { size, threads: 2 * size, tileBytes, workBytes: Math.max(tileBytes, panelBytes) };
}

export function chooseTiling(gpu: Gpu, dtype: MatrixDtype, n: number): Tiling {
  const large = tilingOf(64, dtype);
  const fits = dtype !== 'complex128' && large.tileBytes + large.workBytes <= gpu.sharedBytes;
  return fits && n >= gpu.tuning.minLargeTile ? large : tilingOf(32, dtype);
}

/** The bytes of a `Dataflow`'s counters: tasks drawn, then each strip's progress. */
export function dataflowBytes(strips: number): number {
  return 8 + 8 * Math.ceil(strips / 2);
}

export function writeDataflow(parameters: Parameters, counters: Pointer): Parameters {
  return parameters.pointer(counters).pointer(counters + 8);
}

/** Blocks draw tasks until none is left, so more than the device holds at once would only start and stop. */
export function launchDataflow(gpu: Gpu, { threads, tileBytes, workBytes }: Tiling, tasks: number): void {
  const sharedBytes = tileBytes + workBytes;
  const resident = Math.min(512 / threads, Math.floor(gpu.sharedBytes / sharedBytes));
  gpu.launch(Math.min(tasks, resident * gpu.multiprocessors), threads, sharedBytes);
}
