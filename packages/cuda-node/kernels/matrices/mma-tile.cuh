// A warp's 16 rows of a tile on the float64 tensor cores. Its sums stay in registers from the first product,
// through the solve, to the store.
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

template <class R>
DEVICE R fromLane(R x, int lane, int lanes = 32) {
  return __shfl_sync(kWholeWarp, x, lane, lanes);
}
template <class R>
DEVICE Complex<R> fromLane(Complex<R> x, int lane, int lanes = 32) {
  return {fromLane(x.re, lane, lanes), fromLane(x.im, lane, lanes)};
}

// 16 values of k for S rows, in the operand's own layout, so that they arrive 16 bytes at a time. Where the
// operand runs backwards, those bytes hold two elements in the wrong order, and so `flip` is 1.
template <class T, int S, bool AlongK>
struct MmaPanel {
  static constexpr int kSize = S * kPanelDepth;
  T* values;
  bool isConjugate;
  int flip;

  DEVICE MmaPanel(T* memory, const View<T>& view)
      : values(memory),
        isConjugate(view.isConjugate),
        flip(sizeof(T) == 8 && (AlongK ? view.columnStride : view.rowStride) < 0) {}

  // It keeps fragments free of bank conflicts.
  DEVICE static int swizzle(int m, int k) {
    return AlongK ? m & 4 | (m & 1) << 3 : sizeof(T) == 8 ? (k & 1) << 1 | (k & 2) << 2 : k & 3;
  }

  DEVICE int slot(int m, int k) const {
    return (AlongK ? m * kPanelDepth + k : k * S + m) ^ flip ^ swizzle(m, k);
  }

  // The slot at constant offsets from another, whose own m and k share no bit with them.
  DEVICE static int moved(int slot, int m, int k) {
    const int offset = AlongK ? m * kPanelDepth + k : k * S + m;
    return (slot ^ offset % 16 ^ swizzle(m, k)) + offset / 16 * 16;
  }

  DEVICE T fragment(int slot, int m, int k) const {
    return conjugate(values[moved(slot, m, k)], isConjugate);
  }
};

// Rows and columns are dealt out so that a lane has columns t and t + 4 of each block of 8. Its sums are then
// also its left operand for a product with those columns.
template <class T, int S>
struct MmaAccumulator {
  static constexpr int kRows = 16, kColumns = S, kBlocks = S / 8;
  template <bool AlongK>
  using Panel = MmaPanel<T, S, AlongK>;
  T sums[kBlocks][4] = {};

  DEVICE static int laneRow() { return (laneIndex() >> 3) + (laneIndex() & 4); }
  DEVICE static int laneColumn() { return laneIndex() & 3; }

  template <class Left, class Right>
  DEVICE void add(Left left, Right right, int firstRow, int) {
    const int leftSlot = left.slot(firstRow + laneRow(), laneColumn()),
              rightSlot = right.slot(laneRow(), laneColumn());
#pragma unroll
    for (int k = 0; k < kPanelDepth; k += 4) {
      const T upper = left.fragment(leftSlot, 0, k), lower = left.fragment(leftSlot, 8, k);
#pragma unroll
      for (int j = 0; j < kBlocks; j++) mma(sums[j], upper, lower, right.fragment(rightSlot, 8 * j, k));
    }
  }

  // Rows and columns count from the lane's first.
  template <class Visit>
  DEVICE void forEach(Visit visit) {
#pragma unroll
    for (int e = 0; e < kBlocks * 4; e++) visit(e % 4 / 2 * 8, e / 4 * 8 + e % 2 * 4, sums[e / 4][e % 4]);
  }

  // Each row s becomes the x of x · triangleᵀ = -s, by true substitution. The diagonal holds reciprocals.
  // Columns before `first` are 0, and those from `n` on are left to hold anything.
  template <class Triangle>
  DEVICE void solve(const Triangle& triangle, bool conjugated, int first, int n) {
    const int t = laneColumn();
    const auto entry = [&](int row, int column) { return conjugate(triangle(row, column), conjugated); };
#pragma unroll
    for (int j = 0; j < kBlocks; j++) {
      if (8 * j >= n) break;
      if (8 * j < first) continue;
      T(&s)[4] = sums[j];
#pragma unroll
      for (int c = 0; c < 8; c++) {
        const int half = c / 4, owner = c % 4, own = 8 * j + 4 * half + t;
        const T inverse = -entry(own, own), x[2] = {s[half] * inverse, s[2 + half] * inverse};
        // A lane's sums have not changed since its turn.
        if (owner == 3) s[half] = x[0], s[2 + half] = x[1];
        if (c == 7) break;
        const T solved[2] = {fromLane(x[0], owner, 4), fromLane(x[1], owner, 4)};
#pragma unroll
        for (int e = half; e < 2; e++) {
          const T by = entry(8 * j + 4 * e + t, 8 * j + c);
          if (e > half || t > owner) addProduct(s[e], solved[0], by), addProduct(s[2 + e], solved[1], by);
        }
      }
#pragma unroll
      for (int later = 2 * j + 2; later < 2 * kBlocks; later++) {
        const int block = later / 2, half = later % 2;
        mma(sums[block], s[half], s[2 + half], entry(8 * block + laneRow(), 8 * j + 4 * half + t));
      }
    }
  }
};
