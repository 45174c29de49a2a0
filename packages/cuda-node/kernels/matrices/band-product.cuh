// A warp's product of two bands of 16 rows in shared memory.
#pragma once

#include "lane-rows.cuh"
#include "mma-tile.cuh"

constexpr int kBand = 16;

// Σ left[m][k] · right[n][k], or with `Down`, Σ left[k][m] · right[k][n]. Which lane holds which sum is
// chosen so that no load meets a bank conflict at a pitch of paddedWidth.
template <class T, int Pitch, bool Down = false>
struct BandProduct {
  // [j][2 · r + e] is at rowOf(r) and columnOf(j, e).
  T sums[2][4] = {};

  DEVICE static int rowOf(int r) {
    const int g = laneIndex() >> 2;
    return kUsesMma<T> != Down ? 2 * g + r : g + 8 * r;
  }
  DEVICE static int columnOf(int j, int e) {
    const int t = laneIndex() & 3;
    return kUsesMma<T> != Down ? 4 * t + 2 * e + j : 8 * j + 2 * t + e;
  }

  // Adds 16 values of k.
  DEVICE void add(const T* left, const T* right, bool conjugatesRight) {
    const int g = laneIndex() >> 2, t = laneIndex() & 3;
    if constexpr (kUsesMma<T>) {
      constexpr int kAcross = Down ? 1 : Pitch;
#pragma unroll
      for (int step = 0; step < 4; step++) {
        const int k = Down ? (2 * t + step % 2 + step / 2 * 8) * Pitch : t + 4 * step;
        const T a0 = left[rowOf(0) * kAcross + k], a1 = left[rowOf(1) * kAcross + k];
#pragma unroll
        for (int j = 0; j < 2; j++)
          mma(sums[j], a0, a1,
              conjugate(right[(Down ? g + 8 * j : 2 * g + j) * kAcross + k], conjugatesRight));
      }
    } else if constexpr (Down) {
#pragma unroll 8
      for (int k = 0; k < kBand; k++) {
        const auto a = *reinterpret_cast<const Run<T, 2>*>(left + k * Pitch + rowOf(0));
        const auto b = *reinterpret_cast<const Run<T, 4>*>(right + k * Pitch + columnOf(0, 0));
#pragma unroll
        for (int i = 0; i < 8; i++)
          addProduct(sums[i % 2][i / 2], a.at[i / 4], conjugate(b.at[i % 4], conjugatesRight));
      }
    } else {
      constexpr int W = 16 / sizeof(T);
      const auto run = [](const T* from) { return *reinterpret_cast<const Access<T>*>(from); };
#pragma unroll 4
      for (int k = 0; k < kBand; k += W) {
        const Access<T> a[2] = {run(left + rowOf(0) * Pitch + k), run(left + rowOf(1) * Pitch + k)};
#pragma unroll
        for (int c = 0; c < 4; c++) {
          const Access<T> b = run(right + columnOf(c / 2, c % 2) * Pitch + k);
#pragma unroll
          for (int i = 0; i < 2 * W; i++)
            addProduct(sums[c / 2][i % 2 * 2 + c % 2], a[i % 2].at[i / 2],
                       conjugate(b.at[i / 2], conjugatesRight));
        }
      }
    }
  }

  // Sets each cell of a 16×16 square to valueAt(cell, sum).
  template <class ValueAt>
  DEVICE void update(T* square, ValueAt valueAt) const {
    constexpr int W = sizeof(T) == 16 ? 1 : 2;
#pragma unroll
    for (int i = 0; i < 8; i += W) {
      // Neighbours in memory differ in j or in e.
      const auto sumAt = [&](int k) {
        return kUsesMma<T> != Down ? sums[k % 2][k / 2] : sums[k / 2 % 2][k / 4 * 2 + k % 2];
      };
      const int column = kUsesMma<T> != Down ? columnOf(i % 2, i / 2 % 2) : columnOf(i / 2 % 2, i % 2);
      auto& cells = *reinterpret_cast<Run<T, W>*>(square + rowOf(i / 4) * Pitch + column);
      Run<T, W> run = cells;
#pragma unroll
      for (int k = 0; k < W; k++) run.at[k] = valueAt(run.at[k], sumAt(i + k));
      cells = run;
    }
  }

  DEVICE void subtractFrom(T* square) const {
    update(square, [](T cell, T sum) { return cell - sum; });
  }
};
