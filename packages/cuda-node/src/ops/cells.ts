/** The blocks of 256 threads for a kernel that calls `fillCells` of kernels/common/cells.cuh. */
export function cellBlocks(batch: number, rows: number, columns: number): number {
  const inPatches = rows >= 12 && columns >= 8;
  const threads = inPatches ? Math.ceil(rows / 16) * Math.ceil(columns / 8) * 32 : rows * columns;
  return (batch * threads) / 256;
}
