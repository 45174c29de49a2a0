// The tiles in which large matrices are multiplied, factored and solved.
import type { MatrixDtype } from '@loglik/core';
import { BYTES_PER_ELEMENT } from '@loglik/core/backend';
import type { Gpu } from '../device/gpu.js';

/** As kPanelDepth and kStages of kernels/matrices/tile-product.cuh. A stage has a panel of each operand. */
const PANEL_DEPTH = 16;
const PANELS = 2 * 3;

export interface Tiling {
  readonly size: number;
  readonly threads: number;
  /** The shared memory of a product, whose panels share it with its one tile. */
  readonly productBytes: number;
  /** The same with a triangle, which on tensor cores needs no tile beside it. */
  readonly dataflowBytes: number;
  /** As in `Levels` of kernels/matrices/dataflow.cuh. */
  readonly span: number;
}

/** As `paddedWidth` of kernels/common/element.cuh, in bytes. */
export function paddedRowBytes(width: number, dtype: MatrixDtype): number {
  return 16 * ((Math.ceil((width * BYTES_PER_ELEMENT[dtype]) / 16) + 1) | 1);
}

function tilingOf(gpu: Gpu, size: number, dtype: MatrixDtype, n: number): Tiling {
  const tileBytes = size * paddedRowBytes(size, dtype);
  const usesMma = gpu.architecture >= 80 && (dtype === 'float64' || dtype === 'complex128');
  const panelBytes = PANELS * PANEL_DEPTH * (usesMma ? size : size + 4) * BYTES_PER_ELEMENT[dtype];
  return {
    size,
    threads: 2 * size,
    productBytes: Math.max(tileBytes, panelBytes),
    dataflowBytes: Math.max(usesMma ? 0 : 2 * tileBytes, panelBytes),
    span: n >= gpu.tuning.minSpannedTiles * size ? gpu.tuning.tileSpan : 1,
  };
}

export function chooseTiling(gpu: Gpu, dtype: MatrixDtype, n: number): Tiling {
  const large = tilingOf(gpu, 64, dtype, n);
  const fits = dtype !== 'complex128' && large.dataflowBytes <= gpu.sharedBytes;
  return fits && n >= gpu.tuning.minLargeTile ? large : tilingOf(gpu, 32, dtype, n);
}
