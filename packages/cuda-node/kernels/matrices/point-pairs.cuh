// The cells of kernel matrices. A warp takes tiles of 8 rows by 16 columns, and a thread 2 by 2 of each, so
// that it loads few points and stores whole lines.
#pragma once

#include "kernel-tree.cuh"

// @arguments
template <class T>
struct PointPairs {
  Index batch;
  PointBlocks<T> rows, columns;
  KernelTree kernel;
  // Only the tiles that touch the lower triangle count.
  bool isLower;
};

template <class T>
struct Tile {
  const PointPairs<T>& pairs;
  Index matrix, row, column;

  DEVICE bool has(int i) const {
    return row + i / 2 < pairs.rows.count && column + i % 2 < pairs.columns.count;
  }
  DEVICE KernelCells<T> cells() const {
    return {pairs.kernel, pairs.rows.pairAt(matrix, row), pairs.columns.pairAt(matrix, column)};
  }
};

// Tiles go down each band of 16 rows, and then across. A warp takes `run` of them.
template <class T, class Visit>
DEVICE void forEachTile(const PointPairs<T>& pairs, Index run, Visit visit) {
  const Index bands = divideUp<Index>(pairs.rows.count, 16),
              across = 2 * divideUp<Index>(pairs.columns.count, 16);
  // Band r of a lower triangle has 2r + 2 tiles.
  const Index tiles = pairs.isLower ? bands * (bands + 1) : bands * across;
  const Index first = gridThread() / 32 * run;
  Index matrix = first / tiles, within = first - matrix * tiles;
  Index band = pairs.isLower ? Index(sqrt(within + 0.5) - 0.5) : within / across;
  within -= band * (pairs.isLower ? band + 1 : across);
#pragma unroll 1
  for (Index left = run; left > 0 && matrix < pairs.batch; left--) {
    visit(Tile<T>{pairs, matrix, 16 * band + (int(within & 1) * 8 + laneIndex() / 8 * 2),
                  (within >> 1) * 16 + laneIndex() % 8 * 2});
    if (++within < (pairs.isLower ? 2 * band + 2 : across)) continue;
    within = 0;
    if (++band == bands) band = 0, matrix++;
  }
}
