import type { MatrixDtype } from '@loglik/core';
import { BYTES_PER_ELEMENT, type MatrixPlan } from '@loglik/core/backend';
import type { Pointer } from '../addon.js';
import { faultPointer } from '../faults.js';
import type { Gpu } from '../gpu.js';
import type { Parameters } from '../parameters.js';

/** A `View` of kernels/matrix/view.cuh. Strides are in elements. */
export interface View {
  readonly data: Pointer;
  readonly batchStride: number;
  readonly rowStride: number;
  readonly columnStride: number;
  readonly isConjugate: boolean;
}

/** Every view is made here. Spreading one into the next would cost more than a launch. */
function viewOf(
  data: Pointer,
  batchStride: number,
  rowStride: number,
  columnStride: number,
  isConjugate: boolean,
): View {
  return { data, batchStride, rowStride, columnStride, isConjugate };
}

export function denseView(data: Pointer, rows: number, columns: number): View {
  return viewOf(data, rows * columns, columns, 1, false);
}

export function transposed(view: View): View {
  return viewOf(view.data, view.batchStride, view.columnStride, view.rowStride, view.isConjugate);
}

export function conjugated(view: View): View {
  return viewOf(view.data, view.batchStride, view.rowStride, view.columnStride, !view.isConjugate);
}

export function adjoint(view: View): View {
  return conjugated(transposed(view));
}

/** Its `n` columns from the last to the first. */
export function columnsReversed(view: View, n: number, dtype: MatrixDtype): View {
  const data = view.data + (n - 1) * view.columnStride * BYTES_PER_ELEMENT[dtype];
  return viewOf(data, view.batchStride, view.rowStride, -view.columnStride, view.isConjugate);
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
export function paddedRowBytes(width: number, dtype: MatrixDtype): number {
  return 16 * ((Math.ceil((width * BYTES_PER_ELEMENT[dtype]) / 16) + 1) | 1);
}

/** A family's kernel names by size, built once since a launch looks one up. */
export function sizedNames(family: string): readonly string[] {
  return Array.from({ length: 65 }, (_, size) => `${family}${size}`);
}

export interface Tiling {
  readonly size: number;
  readonly threads: number;
  /** The shared memory of a product, whose panels share it with its one tile. */
  readonly productBytes: number;
  /** The same with a second tile, for a triangle. */
  readonly dataflowBytes: number;
}

function tilingOf(gpu: Gpu, size: number, dtype: MatrixDtype): Tiling {
  const tileBytes = size * paddedRowBytes(size, dtype);
  const usesMma = gpu.architecture >= 80 && (dtype === 'float64' || dtype === 'complex128');
  const panelBytes = 6 * 16 * (usesMma ? size : size + 4) * BYTES_PER_ELEMENT[dtype];
  return {
    size,
    threads: 2 * size,
    productBytes: Math.max(tileBytes, panelBytes),
    dataflowBytes: Math.max(2 * tileBytes, panelBytes),
  };
}

export function chooseTiling(gpu: Gpu, dtype: MatrixDtype, n: number): Tiling {
  const large = tilingOf(gpu, 64, dtype);
  const fits = dtype !== 'complex128' && large.dataflowBytes <= gpu.sharedBytes;

  return fits && n >= gpu.tuning.minLargeTile ? large : tilingOf(gpu, 32, dtype);
}

/** The bytes of a `Dataflow`'s counters: tasks drawn, then each strip's progress. */
export function counterBytesFor(strips: number): number {
  return 8 + 8 * Math.ceil(strips / 2);
}

export function writeDataflow(parameters: Parameters, counters: Pointer): Parameters {
  return parameters.pointer(counters).pointer(counters + 8);
}

/** Blocks draw tasks until none is left, so more than the device holds at once would only start and stop. */
export function launchDataflow(
  gpu: Gpu,
  { threads, dataflowBytes: sharedBytes }: Tiling,
  tasks: number,
): void {
  const resident = Math.min(512 / threads, Math.floor(gpu.sharedBytes / sharedBytes));
  gpu.launch(Math.min(tasks, resident * gpu.multiprocessors), threads, sharedBytes);
}
