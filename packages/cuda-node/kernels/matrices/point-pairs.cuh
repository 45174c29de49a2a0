// The cells of kernel matrices. A warp takes a tile of 16 rows by 8 columns, so that it loads few points and
// stores whole sectors.
#pragma once

#include "kernel-tree.cuh"

// @arguments
template <class T>
struct PointPairs {
  Index batch, rows, columns, features;
  const T* a;
  const T* b;
  Index aStride, bStride;
  KernelTree kernel;
  // Only the tiles that touch the lower triangle count.
  bool isLower;
};

template <class T>
struct Tile {
  using Cells = KernelCells<T>;
  Index matrix, firstRow, column;

  DEVICE Index row(int i) const { return firstRow + 4 * i; }
  DEVICE bool has(const PointPairs<T>& pairs, int i) const {
    return row(i) < pairs.rows && column < pairs.columns && (!pairs.isLower || column <= row(i));
  }

  // A cell past the edge repeats the last point.
  DEVICE Cells cells(const PointPairs<T>& pairs) const {
    Cells out{pairs.kernel};
    Cells::each([&](int i) {
      out.rows[i] = pairs.a + matrix * pairs.aStride + least(row(i), pairs.rows - 1) * pairs.features;
    });
    out.column = pairs.b + matrix * pairs.bStride + least(column, pairs.columns - 1) * pairs.features;
    return out;
  }
};

template <class T, class Visit>
DEVICE void forEachTile(const PointPairs<T>& pairs, Visit visit) {
  const Index down = divideUp<Index>(pairs.rows, 16), across = divideUp<Index>(pairs.columns, 8);
  // Band r of a lower triangle has 2r + 2 tiles.
  const Index tiles = pairs.isLower ? down * (down + 1) : down * across;
  for (Index task = gridThread() / 32; task < pairs.batch * tiles; task += gridThreads() / 32) {
    const Index matrix = task / tiles, tile = task - matrix * tiles;
    const Index band = pairs.isLower ? Index(sqrt(tile + 0.5) - 0.5) : tile / across;
    const Index within = tile - band * (pairs.isLower ? band + 1 : across);
    visit(Tile<T>{matrix, 16 * band + laneIndex() / 8, 8 * within + laneIndex() % 8});
  }
}
