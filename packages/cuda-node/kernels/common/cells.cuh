#pragma once

#include "kernel.cuh"

// Calls store(matrix, row, column, valueAt(matrix, row, column)) over [batch, rows, columns]. A warp takes
// patches of 4 rows by 8 columns, so that an operand is read in whole sectors along either axis and needs no
// transposing in shared memory.
template <class ValueAt, class Store>
DEVICE void visitCells(Index batch, Index rows, Index columns, ValueAt valueAt, Store store) {
  using T = decltype(valueAt(batch, rows, columns));
  if (rows < 12 || columns < 8) {
    for (Index cell = gridThread(); cell < batch * rows * columns; cell += gridThreads()) {
      const Index line = cell / columns, matrix = line / rows;
      const Index row = line - matrix * rows, column = cell - line * columns;
      store(matrix, row, column, valueAt(matrix, row, column));
    }
    return;
  }
  constexpr int kPatches = 4;
  const Index across = divideUp<Index>(columns, 8), down = divideUp<Index>(rows, 4 * kPatches);
  for (Index task = gridThread() / 32; task < batch * down * across; task += gridThreads() / 32) {
    const Index line = task / across, matrix = line / down;
    const Index row = (line - matrix * down) * 4 * kPatches + laneIndex() / 8,
                column = (task - line * across) * 8 + laneIndex() % 8;
    if (column >= columns) continue;
    T values[kPatches];
#pragma unroll
    for (int i = 0; i < kPatches; i++)
      values[i] = row + 4 * i < rows ? valueAt(matrix, row + 4 * i, column) : T{};
#pragma unroll
    for (int i = 0; i < kPatches; i++) {
      if (row + 4 * i < rows) store(matrix, row + 4 * i, column, values[i]);
    }
  }
}

// The same into a dense `out`.
template <class T, class ValueAt>
DEVICE void fillCells(T* out, Index batch, Index rows, Index columns, ValueAt valueAt) {
  visitCells(batch, rows, columns, valueAt, [&](Index matrix, Index row, Index column, T value) {
    out[(matrix * rows + row) * columns + column] = value;
  });
}
