// A warp's sums leave through shared memory, so that it writes whole stretches of `out` at any alignment.
#pragma once

#include "tasks.cuh"

// `count` runs of sums that are `step` apart, to elements that are `stride` apart.
template <int Width, class T>
DEVICE void storeRuns(const ProductOut<T>& out, Index at, Index stride, const SumOf<T>* sums, int step,
                      int count) {
  using Sums = Run<SumOf<T>, Width>;
  // So many loads of an accumulated `out` are in flight together.
  constexpr int kAtOnce = 4;
  const float factor = out.factor();
  if (sizeof(T) == 2 && out.narrows) {
#pragma unroll 2
    for (T* to = static_cast<T*>(out.data) + at; count > 0; count--, to += stride, sums += step) {
      const Sums run = *reinterpret_cast<const Sums*>(sums);
      Run<T, Width> narrowed;
#pragma unroll
      for (int e = 0; e < Width; e++) narrowed.at[e] = narrow<T>(run.at[e] * factor);
      *reinterpret_cast<Run<T, Width>*>(to) = narrowed;
    }
    return;
  }
  SumOf<T>* to = static_cast<SumOf<T>*>(out.data) + at;
#pragma unroll 1
  for (; count > 0; count -= kAtOnce, to += kAtOnce * stride, sums += kAtOnce * step) {
    Sums before[kAtOnce] = {};
#pragma unroll
    for (int i = 0; i < kAtOnce; i++) {
      if (out.accumulate && i < count) before[i] = *reinterpret_cast<const Sums*>(to + i * stride);
    }
#pragma unroll
    for (int i = 0; i < kAtOnce; i++) {
      if (i >= count) break;
      const Sums run = *reinterpret_cast<const Sums*>(sums + i * step);
#pragma unroll
      for (int e = 0; e < Width; e++) before[i].at[e] += run.at[e] * factor;
      *reinterpret_cast<Sums*>(to + i * stride) = before[i];
    }
  }
}

// A slab's first `rows` and `columns`, to `out` from `corner` on.
template <int Columns, int Pitch, class T>
DEVICE void storeSlab(const ProductOut<T>& out, Index corner, const SumOf<T>* slab, int rows, int columns) {
  constexpr int kWidth = 16 / sizeof(SumOf<T>), kLanes = Columns / kWidth;
  const bool isAlongRows = out.columnStride == 1;
  if (isAlongRows && reinterpret_cast<Index>(out.data) % 16 == 0 &&
      ((corner | out.rowStride | columns) & kWidth - 1) == 0) {
    const int row = laneIndex() / kLanes, column = laneIndex() % kLanes * kWidth, apart = 32 / kLanes;
    storeRuns<kWidth>(out, corner + row * out.rowStride + column, apart * out.rowStride,
                      slab + row * Pitch + column, apart * Pitch,
                      column < columns && row < apart ? divideUp(rows - row, apart) : 0);
    return;
  }
  // `out` is transposed where the host has swapped the operands.
  const int lines = isAlongRows ? rows : columns, length = isAlongRows ? columns : rows;
  const int lineStep = isAlongRows ? Pitch : 1, elementStep = isAlongRows ? 1 : Pitch;
  const Index lineStride = isAlongRows ? out.rowStride : out.columnStride;
  const int shares = length <= 16, line = shares ? laneIndex() / 16 : 0;
#pragma unroll 1
  for (int i = laneIndex() - 16 * line; i < length; i += 32) {
    storeRuns<1>(out, corner + line * lineStride + i, lineStride << shares,
                 slab + line * lineStep + i * elementStep, lineStep << shares,
                 (lines - line + shares) >> shares);
  }
}
