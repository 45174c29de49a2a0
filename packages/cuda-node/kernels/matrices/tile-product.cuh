// A block's S×S tile of Σ left[m][k] · right[n][k], by 2S threads. Panels of 16 values of k stream into
// shared memory, two ahead of the arithmetic, from any view.
#pragma once

#include "strip.cuh"

// A `reach` that leaves out no part of a tile.
constexpr int kWholeTile = 64;

template <class T, int S>
struct TileProduct {
  using Accumulator = std::conditional_t<kUsesMma<T>, MmaAccumulator<T, S>, FmaAccumulator<T, S>>;
  static constexpr int kStages = 3, kWarpsAcross = S / Accumulator::kColumns;
  Accumulator accumulator;

  DEVICE static int firstRow() { return warpIndex() / kWarpsAcross * Accumulator::kRows; }
  DEVICE static int firstColumn() { return warpIndex() % kWarpsAcross * Accumulator::kColumns; }
  DEVICE static int laneRow() { return firstRow() + Accumulator::laneRow(); }
  DEVICE static int laneColumn() { return firstColumn() + Accumulator::laneColumn(); }

  // Adds the terms from k = `begin`, a multiple of 16, to `end`. With `lowerOnly`, sums above the diagonal
  // may be left out. It takes the start of the block's shared memory, which is free again on return. It waits
  // while `pause` is not 0.
  DEVICE void add(const Strip<T>& left, const Strip<T>& right, int begin, int end, bool lowerOnly,
                  const int* pause = nullptr) {
    const bool isNeeded = firstRow() < left.rows && firstColumn() < right.rows &&
                          !(lowerOnly && firstColumn() >= firstRow() + Accumulator::kRows);
    if (kUsesMma<T> && !left.view.runsAlongRows()) {
      right.view.runsAlongRows() ? stream<false, true>(left, right, begin, end, isNeeded, pause)
                                 : stream<false, false>(left, right, begin, end, isNeeded, pause);
    } else if (kUsesMma<T> && !right.view.runsAlongRows()) {
      stream<true, false>(left, right, begin, end, isNeeded, pause);
    } else {
      stream<true, true>(left, right, begin, end, isNeeded, pause);
    }
    __syncthreads();
  }

  template <bool LeftAlongK, bool RightAlongK>
  DEVICE void stream(const Strip<T>& left, const Strip<T>& right, int begin, int end, bool isNeeded,
                     const int* pause) {
    using Left = typename Accumulator::template Panel<LeftAlongK>;
    using Right = typename Accumulator::template Panel<RightAlongK>;
    constexpr int kStageSize = 2 * Left::kSize;
    T* const stages = dynamicShared<T>();
    Feed<Left> leftFeed(left, begin, end);
    Feed<Right> rightFeed(right, begin, end);
    int filling = 0, isPaused = 0;
#pragma unroll 1
    for (int start = begin; start < end + (kStages - 1) * kPanelDepth; start += kPanelDepth) {
      const bool hasWork = start >= begin + (kStages - 1) * kPanelDepth;
      if (hasWork) {
        for (; isPaused; isPaused = loadRelaxed(pause)) __nanosleep(200);
        awaitCopyGroups<kStages - 2>();
        __syncthreads();
        if (pause && threadIdx.x == 0) isPaused = loadRelaxed(pause);
      }
      if (start < end) {
        leftFeed.stage(stages + filling, start, end);
        rightFeed.stage(stages + filling + Left::kSize, start, end);
      }
      closeCopyGroup();
      filling = filling == (kStages - 1) * kStageSize ? 0 : filling + kStageSize;
      if (!hasWork || !isNeeded) continue;
      accumulator.add(Left(stages + filling, left.view), Right(stages + filling + Left::kSize, right.view),
                      firstRow(), firstColumn());
    }
  }

  template <class Visit>
  DEVICE void forEach(Visit visit) {
    accumulator.forEach(
        [&](int row, int column, T& sum) { visit(laneRow() + row, laneColumn() + column, sum); });
  }

  // Calls visit(sum, element, row, column) up to `reach` columns past the diagonal.
  template <class Visit>
  DEVICE void forEachIn(const View<T>& view, int rows, int columns, int reach, Visit visit) {
    const int top = computedOnce(laneRow()), side = computedOnce(laneColumn());
    T* const corner = computedOnce(view.at(0, top, side).data);
    const Index down = computedOnce(view.rowStride), across = computedOnce(view.columnStride);
    if (rows == S && columns == S && reach >= S) {
      accumulator.forEach([&](int row, int column, T& sum) {
        visit(sum, corner + row * down + column * across, top + row, side + column);
      });
      return;
    }
    accumulator.forEach([&](int row, int column, T& sum) {
      const int end = row < rows - top ? least(columns, top + row + reach + 1) - side : 0;
      T* const element = computedOnce(corner + row * down + column * across);
      if (column < end) visit(sum, element, top + row, side + column);
    });
  }

  // Starts the sums at `factor` times the view's tile, whose loads then overlap the first panels'.
  DEVICE void startFrom(const View<T>& view, int rows, int columns, bool lowerOnly, Real<T> factor) {
    forEachIn(view, rows, columns, lowerOnly ? 0 : S, [](T& sum, T* from, int, int) { sum = *from; });
    forEach([&](int, int, T& sum) { sum = conjugate(sum, view.isConjugate) * factor; });
  }

  // As Tile::store.
  template <class ValueAt>
  DEVICE void store(const View<T>& view, int rows, int columns, int reach, ValueAt valueAt) {
    forEachIn(view, rows, columns, reach, [&](T sum, T* to, int row, int column) {
      *to = conjugate(valueAt(sum, row, column), view.isConjugate);
    });
  }
};

// Each dtype's tile sizes. A complex128 tile of 32 already does as much arithmetic a byte as a float64 one
// of 64.
#define FOR_TILE_SIZES(X)     \
  X(32, float32, float)       \
  X(64, float32, float)       \
  X(32, float64, double)      \
  X(64, float64, double)      \
  X(32, complex64, Complex64) \
  X(64, complex64, Complex64) \
  X(32, complex128, Complex128)

// As many blocks as leave room for the sums: 128 registers a thread, 168 for float64 and for complex64 tiles
// of 64, and 255 for complex128.
template <class T>
constexpr int tileBlocks(int size) {
  return sizeof(T) == 16 ? 4 : (std::is_same_v<T, double> || sizeof(T) * size == 512 ? 192 : 256) / size;
}

#define TILE_KERNEL(name, S, dtype, T, Arguments) \
  KERNEL(name##S##_##dtype, 2 * S, tileBlocks<T>(S), Arguments<T>, name<S>)
