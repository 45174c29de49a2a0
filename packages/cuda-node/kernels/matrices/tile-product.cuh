// A block's S×S tile of Σ left[m][k] · right[n][k], by 2S threads. Panels of 16 values of k stream into
// shared memory, two ahead of the arithmetic. They move as single elements, so any n and any view run alike.
#pragma once

#include "view.cuh"

constexpr int kPanelDepth = 16;

template <class T>
constexpr bool kUsesMma = kHasFloat64Mma && sizeof(Real<T>) == 8;

DEVICE void mma(double (&c)[4], double a0, double a1, double b) {
  mma16x8x4(c[0], c[1], c[2], c[3], a0, a1, b);
}

DEVICE void mma(Complex128 (&c)[4], Complex128 a0, Complex128 a1, Complex128 b) {
  mma16x8x4(c[0].re, c[1].re, c[2].re, c[3].re, a0.re, a1.re, b.re);
  mma16x8x4(c[0].im, c[1].im, c[2].im, c[3].im, a0.re, a1.re, b.im);
  mma16x8x4(c[0].re, c[1].re, c[2].re, c[3].re, a0.im, a1.im, -b.im);
  mma16x8x4(c[0].im, c[1].im, c[2].im, c[3].im, a0.im, a1.im, b.re);
}

template <class T>
struct Panel {
  const T* values;
  bool isConjugate;

  DEVICE T operator[](int slot) const { return conjugate(values[slot], isConjugate); }

  template <int N>
  DEVICE Run<T, N> run(int slot) const {
    Run<T, N> found = *reinterpret_cast<const Run<T, N>*>(values + slot);
#pragma unroll
    for (int i = 0; i < N; i++) found.at[i] = conjugate(found.at[i], isConjugate);
    return found;
  }
};

// A warp's S/2 rows by 32 columns of the tile, on the float64 tensor cores.
template <class T, int S>
struct MmaAccumulator {
  static constexpr int kPanelSize = S * kPanelDepth, kRowBlocks = S / 32;
  T sums[kRowBlocks][4][4] = {};

  // The swizzle keeps fragments, and stores along either axis, free of bank conflicts.
  DEVICE static int slot(int m, int k) { return m * kPanelDepth + (k ^ ((m & 3) << 2 | (m >> 2 & 3))); }

  DEVICE static int laneRow() { return laneIndex() >> 2; }
  DEVICE static int laneColumn() { return (laneIndex() & 3) * 2; }

  DEVICE void add(Panel<T> left, Panel<T> right, int firstRow, int firstColumn) {
    const int g = laneIndex() >> 2, t = laneIndex() & 3;
#pragma unroll
    for (int k = 0; k < kPanelDepth; k += 4) {
      // Rows 16 apart swizzle alike.
      const int even = slot(g, k + t), odd = slot(g + 8, k + t);
      T b[4];
#pragma unroll
      for (int j = 0; j < 4; j++)
        b[j] = right[(firstColumn + j / 2 * 16) * kPanelDepth + (j & 1 ? odd : even)];
#pragma unroll
      for (int i = 0; i < kRowBlocks; i++) {
        const int rows = (firstRow + i * 16) * kPanelDepth;
        const T a0 = left[rows + even], a1 = left[rows + odd];
#pragma unroll
        for (int j = 0; j < 4; j++) mma(sums[i][j], a0, a1, b[j]);
      }
    }
  }

  template <class Visit>
  DEVICE void forEach(Visit visit) {
#pragma unroll
    for (int e = 0; e < kRowBlocks * 16; e++) {
      const int i = e / 16, j = e / 4 % 4, part = e % 4;
      visit(i * 16 + part / 2 * 8 + laneRow(), j * 8 + laneColumn() + part % 2, sums[i][j][part]);
    }
  }
};

// The same with plain multiply-adds: float32 always, since its tensor cores would round the inputs.
template <class T, int S>
struct FmaAccumulator {
  static constexpr int kPitch = S + 4, kPanelSize = kPitch * kPanelDepth, kRows = S / 16;
  T sums[kRows][8] = {};

  DEVICE static int slot(int m, int k) { return k * kPitch + m; }

  DEVICE static int laneRow() { return (laneIndex() >> 2) * kRows; }
  DEVICE static int laneColumn() { return (laneIndex() & 3) * 4; }

  DEVICE void add(Panel<T> left, Panel<T> right, int firstRow, int firstColumn) {
#pragma unroll 8
    for (int k = 0; k < kPanelDepth; k++) {
      const auto a = left.template run<kRows>(slot(firstRow + laneRow(), k));
#pragma unroll
      for (int half = 0; half < 2; half++) {
        const auto b = right.template run<4>(slot(firstColumn + laneColumn() + half * 16, k));
#pragma unroll
        for (int e = 0; e < kRows * 4; e++)
          addProduct(sums[e / 4][half * 4 + e % 4], a.at[e / 4], b.at[e % 4]);
      }
    }
  }

  template <class Visit>
  DEVICE void forEach(Visit visit) {
#pragma unroll
    for (int e = 0; e < kRows * 8; e++) {
      const int i = e / 8, j = e % 8;
      visit(laneRow() + i, j / 4 * 16 + laneColumn() + j % 4, sums[i][j]);
    }
  }
};

// `rows` rows of a view. Entries outside `triangle` are 0. The matrix's diagonal is where k = m + `diagonal`.
template <class T>
struct Strip {
  View<T> view;
  int rows;
  Triangle triangle = Triangle::kFull;
  int diagonal = 0;

  // Starts the thread's 8 elements of the panel from k = `start` on their way. Values from `end` on are 0.
  template <int S, class Accumulator>
  DEVICE void stage(T* panel, int start, int end) const {
    if (view.runsAlongRows())
      stageAlong<S, Accumulator, true>(panel, start, end);
    else
      stageAlong<S, Accumulator, false>(panel, start, end);
  }

  template <int S, class Accumulator, bool AlongK>
  DEVICE void stageAlong(T* panel, int start, int end) const {
    constexpr int kStepM = AlongK ? 2 * S / kPanelDepth : 0, kStepK = AlongK ? 0 : 2;
    const int m = AlongK ? threadIdx.x / kPanelDepth : threadIdx.x % S,
              k = AlongK ? threadIdx.x % kPanelDepth : threadIdx.x / S;
    const T* from = view.at(0, m, start + k).data;
    const Index step = AlongK ? kStepM * view.rowStride : kStepK * view.columnStride;
    const int offset = start - diagonal;
    if (rows == S && start + kPanelDepth <= end && isInTriangle(triangle, S, offset) &&
        isInTriangle(triangle, 0, offset + kPanelDepth)) {
#pragma unroll
      for (int i = 0; i < 8; i++, from += step)
        copyAsync(panel + Accumulator::slot(m + i * kStepM, k + i * kStepK), from);
      return;
    }
#pragma unroll 2
    for (int i = 0; i < 8; i++, from += step) {
      const int row = m + i * kStepM, column = k + i * kStepK;
      const bool counts = row < rows && start + column < end && isInTriangle(triangle, row, offset + column);
      copyAsyncOrZero(panel + Accumulator::slot(row, column), from, counts);
    }
  }
};

template <class T, int S>
struct TileProduct {
  using Accumulator = std::conditional_t<kUsesMma<T>, MmaAccumulator<T, S>, FmaAccumulator<T, S>>;
  static constexpr int kStages = 3, kStageSize = 2 * Accumulator::kPanelSize;
  Accumulator accumulator;

  DEVICE static int firstRow() { return warpIndex() / (S / 32) * (S / 2); }
  DEVICE static int firstColumn() { return warpIndex() % (S / 32) * 32; }

  // Adds the terms from k = `begin` to `end`. With `lowerOnly`, sums above the diagonal may be left out.
  // It takes the start of the block's shared memory, which is free again on return.
  DEVICE void add(const Strip<T>& left, const Strip<T>& right, int begin, int end, bool lowerOnly) {
    const bool isNeeded = firstRow() < left.rows && firstColumn() < right.rows &&
                          !(lowerOnly && firstColumn() >= firstRow() + S / 2);
    T* const stages = dynamicShared<T>();
    int filling = 0;
#pragma unroll 1
    for (int start = begin; start < end + (kStages - 1) * kPanelDepth; start += kPanelDepth) {
      const bool hasWork = start >= begin + (kStages - 1) * kPanelDepth;
      if (hasWork) {
        awaitCopyGroups<kStages - 2>();
        __syncthreads();
      }
      if (start < end) {
        left.template stage<S, Accumulator>(stages + filling, start, end);
        right.template stage<S, Accumulator>(stages + filling + Accumulator::kPanelSize, start, end);
      }
      closeCopyGroup();
      filling = filling == (kStages - 1) * kStageSize ? 0 : filling + kStageSize;
      if (!hasWork || !isNeeded) continue;
      const Panel<T> a{stages + filling, left.view.isConjugate},
          b{a.values + Accumulator::kPanelSize, right.view.isConjugate};
      accumulator.add(a, b, firstRow(), firstColumn());
    }
    __syncthreads();
  }

  template <class Visit>
  DEVICE void forEach(Visit visit) {
    accumulator.forEach(
        [&](int row, int column, T& sum) { visit(firstRow() + row, firstColumn() + column, sum); });
  }

  // Starts the sums at `factor` times the view's tile, whose loads then overlap the first panels'.
  DEVICE void startFrom(const View<T>& view, int rows, int columns, bool lowerOnly, Real<T> factor) {
    const View<T> corner =
        view.at(0, firstRow() + Accumulator::laneRow(), firstColumn() + Accumulator::laneColumn());
    forEach([&](int row, int column, T& sum) {
      const bool counts = row < rows && column < columns && !(lowerOnly && column > row);
      if (counts)
        sum = corner.load(row - firstRow() - Accumulator::laneRow(),
                          column - firstColumn() - Accumulator::laneColumn());
    });
    forEach([&](int, int, T& sum) { sum = sum * factor; });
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

// As many blocks as leave room for the sums: 128 registers a thread, 168 for 8-byte tiles of 64, 255 for
// complex128.
template <class T>
constexpr int tileBlocks(int size) {
  return sizeof(T) == 16 ? 4 : (sizeof(T) * size < 512 ? 256 : 192) / size;
}

#define TILE_KERNEL(name, S, dtype, T, Arguments) \
  KERNEL(name##S##_##dtype, 2 * S, tileBlocks<T>(S), Arguments<T>, name<S>)
