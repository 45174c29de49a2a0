// A block's S×S tile of Σ left[m][k] · right[n][k], by 2S threads. Panels of 16 values of k pass through
// registers into shared memory, one ahead of the arithmetic. Loads are single elements, so any n and any view
// run alike.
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

// A warp's S/2 rows by 32 columns of the tile, on the float64 tensor cores.
template <class T, int S>
struct MmaAccumulator {
  static constexpr int kPanelSize = S * kPanelDepth, kRowBlocks = S / 32;
  T sums[kRowBlocks][4][4] = {};

  // The swizzle keeps fragments, and stores along either axis, free of bank conflicts.
  DEVICE static int slot(int m, int k) { return m * kPanelDepth + (k ^ ((m & 3) << 2 | (m >> 2 & 3))); }

  DEVICE void add(const T* left, const T* right, int firstRow, int firstColumn) {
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
        const T* rows = left + (firstRow + i * 16) * kPanelDepth;
        const T a0 = rows[even], a1 = rows[odd];
#pragma unroll
        for (int j = 0; j < 4; j++) mma(sums[i][j], a0, a1, b[j]);
      }
    }
  }

  template <class Visit>
  DEVICE void forEach(Visit visit) const {
#pragma unroll
    for (int e = 0; e < kRowBlocks * 16; e++) {
      const int i = e / 16, j = e / 4 % 4, part = e % 4;
      visit(i * 16 + part / 2 * 8 + (laneIndex() >> 2), j * 8 + (laneIndex() & 3) * 2 + part % 2,
            sums[i][j][part]);
    }
  }
};

// The same with plain multiply-adds: float32 always, since its tensor cores would round the inputs.
template <class T, int S>
struct FmaAccumulator {
  static constexpr int kPitch = S + 4, kPanelSize = kPitch * kPanelDepth, kRows = S / 16;
  T sums[kRows][8] = {};

  DEVICE static int slot(int m, int k) { return k * kPitch + m; }

  DEVICE void add(const T* left, const T* right, int firstRow, int firstColumn) {
    left += firstRow + (laneIndex() >> 2) * kRows;
    right += firstColumn + (laneIndex() & 3) * 4;
#pragma unroll 8
    for (int k = 0; k < kPanelDepth; k++) {
      const auto a = *reinterpret_cast<const Run<T, kRows>*>(left + k * kPitch);
#pragma unroll
      for (int half = 0; half < 2; half++) {
        const auto b = *reinterpret_cast<const Run<T, 4>*>(right + k * kPitch + half * 16);
#pragma unroll
        for (int e = 0; e < kRows * 4; e++)
          addProduct(sums[e / 4][half * 4 + e % 4], a.at[e / 4], b.at[e % 4]);
      }
    }
  }

  template <class Visit>
  DEVICE void forEach(Visit visit) const {
#pragma unroll
    for (int e = 0; e < kRows * 8; e++) {
      const int i = e / 8, j = e % 8;
      visit((laneIndex() >> 2) * kRows + i, j / 4 * 16 + (laneIndex() & 3) * 4 + j % 4, sums[i][j]);
    }
  }
};

// `rows` rows of a view, from k = 0. Entries count where side · (k - m - diagonal) >= 0, and are 0 elsewhere.
template <class T>
struct Strip {
  View<T> view;
  int rows;
  int side = 0, diagonal = 0;
};

// One thread's 8 elements of each panel of a strip.
template <class T, int S>
struct PanelLoader {
  static constexpr int kRowStep = 2 * S / kPanelDepth;
  const T* next;
  Index step;
  T held[8];

  DEVICE static int firstM(bool alongK) { return alongK ? threadIdx.x / kPanelDepth : threadIdx.x % S; }
  DEVICE static int firstK(bool alongK) { return alongK ? threadIdx.x % kPanelDepth : threadIdx.x / S; }

  DEVICE explicit PanelLoader(const View<T>& view) {
    const bool alongK = view.runsAlongRows();
    next = view.at(0, firstM(alongK), firstK(alongK)).data;
    step = alongK ? kRowStep * view.rowStride : 2 * view.columnStride;
  }

  DEVICE void fetch(const Strip<T>& strip, int start, int depth) {
    const int offset = start - strip.diagonal;
    const bool isInside = strip.side == 0 || (strip.side > 0 ? offset >= S : offset <= -kPanelDepth);
    if (strip.rows == S && start + kPanelDepth <= depth && isInside) {
#pragma unroll
      for (int i = 0; i < 8; i++) held[i] = next[i * step];
    } else {
      const bool alongK = strip.view.runsAlongRows();
#pragma unroll
      for (int i = 0; i < 8; i++) {
        const int m = firstM(alongK) + (alongK ? i * kRowStep : 0), k = firstK(alongK) + (alongK ? 0 : 2 * i);
        held[i] =
            m < strip.rows && start + k < depth && strip.side * (offset + k - m) >= 0 ? next[i * step] : T{};
      }
    }
    next += kPanelDepth * strip.view.columnStride;
  }

  template <class Accumulator>
  DEVICE void commit(const View<T>& view, T* panel) const {
    if (view.runsAlongRows()) {
#pragma unroll
      for (int i = 0; i < 8; i++)
        panel[Accumulator::slot(firstM(true) + i * kRowStep, firstK(true))] =
            conjugate(held[i], view.isConjugate);
    } else {
#pragma unroll
      for (int i = 0; i < 8; i++)
        panel[Accumulator::slot(firstM(false), firstK(false) + 2 * i)] = conjugate(held[i], view.isConjugate);
    }
  }
};

template <class T, int S>
struct TileProduct {
  using Accumulator = std::conditional_t<kUsesMma<T>, MmaAccumulator<T, S>, FmaAccumulator<T, S>>;
  Accumulator accumulator;

  DEVICE static int firstRow() { return warpIndex() / (S / 32) * (S / 2); }
  DEVICE static int firstColumn() { return warpIndex() % (S / 32) * 32; }

  // `panels` has room for four, and is free again on return. `awaitTile(t)` returns once values of k from t ·
  // S on can be read. With `lowerOnly`, sums above the diagonal may be left out.
  template <class Await>
  DEVICE void run(const Strip<T>& left, const Strip<T>& right, int depth, bool lowerOnly, T* panels,
                  Await awaitTile) {
    if (depth <= 0) return;
    const bool isNeeded = firstRow() < left.rows && firstColumn() < right.rows &&
                          !(lowerOnly && firstColumn() >= firstRow() + S / 2);
    PanelLoader<T, S> leftLoader(left.view), rightLoader(right.view);
#pragma unroll 1
    for (int start = 0;; start += kPanelDepth) {
      T* const filling = panels + (start & kPanelDepth ? 2 * Accumulator::kPanelSize : 0);
      const T* const full = panels + (start & kPanelDepth ? 0 : 2 * Accumulator::kPanelSize);
      if (start < depth) {
        if (start % S == 0) awaitTile(start / S);
        leftLoader.fetch(left, start, depth);
        rightLoader.fetch(right, start, depth);
      }
      if (start > 0 && isNeeded)
        accumulator.add(full, full + Accumulator::kPanelSize, firstRow(), firstColumn());
      if (start >= depth) break;
      leftLoader.template commit<Accumulator>(left.view, filling);
      rightLoader.template commit<Accumulator>(right.view, filling + Accumulator::kPanelSize);
      __syncthreads();
    }
    __syncthreads();
  }

  template <class Visit>
  DEVICE void forEach(Visit visit) const {
    accumulator.forEach(
        [&](int row, int column, T sum) { visit(firstRow() + row, firstColumn() + column, sum); });
  }
};

// Each dtype's tile sizes. A complex128 tile of 32 already does as much arithmetic a byte as a float64 one
// of 64.
#define FOR_TILE_SIZES(X)                                                                         \
  X(32, float32, float)                                                                           \
  X(64, float32, float) X(32, float64, double) X(64, float64, double) X(32, complex64, Complex64) \
      X(64, complex64, Complex64) X(32, complex128, Complex128)

// Bounds registers at 128 a thread for float32, 168 for 8-byte elements and 255 for complex128.
#define TILE_KERNEL(name, S, dtype, T, Parameters) \
  KERNEL(name##S##_##dtype, 2 * S,                 \
         (sizeof(T) == 4   ? 4                     \
          : sizeof(T) == 8 ? 3                     \
                           : 2) *                  \
             64 / S,                               \
         Parameters<T>, name<S>)
