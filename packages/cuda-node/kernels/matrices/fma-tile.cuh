// A warp's part of a tile with plain multiply-adds: float32 always, since its tensor cores would round.
#pragma once

#include "mma-tile.cuh"

// Rows are side by side whatever the operand's layout, so that a thread reads several at once.
template <class T, int S>
struct FmaPanel {
  static constexpr int kPitch = S + 4, kSize = kPitch * kPanelDepth;
  T* values;
  bool isConjugate;

  DEVICE FmaPanel(T* memory, const View<T>& view) : values(memory), isConjugate(view.isConjugate) {}
  DEVICE static int slot(int m, int k) { return k * kPitch + m; }

  template <int N>
  DEVICE Run<T, N> run(int m, int k) const {
    Run<T, N> found = *reinterpret_cast<const Run<T, N>*>(values + slot(m, k));
#pragma unroll
    for (int i = 0; i < N; i++) found.at[i] = conjugate(found.at[i], isConjugate);
    return found;
  }
};

template <class T, int S>
struct FmaAccumulator {
  static constexpr int kRows = S / 2, kColumns = 32, kLaneRows = S / 16;
  template <bool>
  using Panel = FmaPanel<T, S>;
  T sums[kLaneRows][8] = {};

  DEVICE static int laneRow() { return (laneIndex() >> 2) * kLaneRows; }
  DEVICE static int laneColumn() { return (laneIndex() & 3) * 4; }

  DEVICE void add(FmaPanel<T, S> left, FmaPanel<T, S> right, int firstRow, int firstColumn) {
#pragma unroll 8
    for (int k = 0; k < kPanelDepth; k++) {
      const auto a = left.template run<kLaneRows>(firstRow + laneRow(), k);
#pragma unroll
      for (int half = 0; half < 2; half++) {
        const auto b = right.template run<4>(firstColumn + laneColumn() + half * 16, k);
#pragma unroll
        for (int e = 0; e < kLaneRows * 4; e++)
          addProduct(sums[e / 4][half * 4 + e % 4], a.at[e / 4], b.at[e % 4]);
      }
    }
  }

  template <class Visit>
  DEVICE void forEach(Visit visit) {
#pragma unroll
    for (int e = 0; e < kLaneRows * 8; e++) visit(e / 8, e % 8 / 4 * 16 + e % 4, sums[e / 8][e % 8]);
  }
};
