// A warp's part of a tile, for each kind of arithmetic. A panel is multiplied in `kSteps` steps, each of
// which reads a fragment of either operand. The sums leave in slabs of `kSlabRows` rows.
#pragma once

#include "panels.cuh"

// Plain multiply-adds, since tensor cores would round float32. A thread has runs of four rows and columns.
template <class T, int Rows, int Columns>
struct FmaSums {
  static constexpr int kRows = Rows, kColumns = Columns, kDepth = 16, kSteps = 16, kSlabRows = 32;
  // Unrolled, the largest would overflow the instruction cache.
  static constexpr int kUnrolling = Rows * Columns > 1024 ? 1 : kSteps;
  template <int Extent>
  using Panel = DepthMajorPanel<T, Extent, kDepth>;
  using Four = Run<float, 4>;
  using Left = Run<Four, Rows / 32>;
  using Right = Run<Four, Columns / 16>;
  Four sums[Rows / 8][Columns / 16] = {};

  // Shared memory serves a pair of lanes at once, if they are neighbours or next but one.
  DEVICE static int laneRow() { return (laneIndex() % 2 + laneIndex() / 8 * 2) * 4; }
  DEVICE static int laneColumn() { return laneIndex() / 2 % 4 * 4; }

  template <int Extent, int N>
  DEVICE static void read(Run<Four, N>& to, const float* from, int apart, int step) {
#pragma unroll
    for (int i = 0; i < N; i++)
      to.at[i] = *reinterpret_cast<const Four*>(from + step * Panel<Extent>::kPitch + i * apart);
  }
  template <int Extent>
  DEVICE static void readLeft(Left& to, const float* panel, bool, int first, int step) {
    read<Extent>(to, panel + first + laneRow(), 32, step);
  }
  template <int Extent>
  DEVICE static void readRight(Right& to, const float* panel, bool, int first, int step) {
    read<Extent>(to, panel + first + laneColumn(), 16, step);
  }

  DEVICE void add(const Left& left, const Right& right) {
#pragma unroll
    for (int j = 0; j < Columns / 4; j++) {
#pragma unroll
      for (int along = 0; along < Rows / 8; along++) {
        // Going back and forth, each multiply-add shares a register with the one before.
        const int i = j % 2 ? Rows / 8 - 1 - along : along;
        addProduct(sums[i][j / 4].at[j % 4], left.at[i / 4].at[i % 4], right.at[j / 4].at[j % 4]);
      }
    }
  }

  DEVICE void writeSlab(int slab, float* to, int pitch) const {
#pragma unroll
    for (int e = 0; e < Columns / 4; e++) {
      volatile float* const slot = to + (laneRow() + e % 4) * pitch + laneColumn() + e / 4 * 16;
      // Stores of four would tie the sums to register banks in which their factors lie too.
#pragma unroll
      for (int i = 0; i < 4; i++) slot[i] = sums[slab * 4 + e % 4][e / 4].at[i];
    }
  }
};

// Blocks of 16×8, as every mma instruction leaves them.
template <class T, int Rows, int Columns, int Depth>
struct TensorSums {
  static constexpr int kRows = Rows, kColumns = Columns, kDepth = Depth, kSlabRows = 16, kUnrolling = Depth;
  template <int Extent>
  using Panel = NaturalPanel<T, Extent, kDepth>;
  Compute<T> sums[Rows / 16][Columns / 8][4] = {};

  DEVICE void writeSlab(int slab, Compute<T>* to, int pitch) const {
#pragma unroll
    for (int e = 0; e < Columns / 4; e++) {
      const int row = laneIndex() / 4 + e % 2 * 8, column = laneIndex() % 4 * 2 + e / 2 * 8;
      const Compute<T>* const pair = sums[slab][e / 2] + e % 2 * 2;
      *reinterpret_cast<Run<Compute<T>, 2>*>(to + row * pitch + column) = {pair[0], pair[1]};
    }
  }
};

template <int Rows, int Columns>
struct Float64Sums : TensorSums<double, Rows, Columns, 16> {
  static constexpr int kSteps = 4;
  using Left = double[Rows / 8];
  using Right = double[Columns / 8];

  template <int Extent, int N>
  DEVICE static void readLeft(double (&to)[N], const double* panel, bool runsAlongDepth, int first,
                              int step) {
    using Panel = NaturalPanel<double, Extent, 16>;
    panel += Panel::slot(runsAlongDepth, first + laneIndex() / 4, laneIndex() % 4);
#pragma unroll
    for (int i = 0; i < N; i++) to[i] = panel[Panel::slot(runsAlongDepth, 8 * i, 4 * step)];
  }
  template <int Extent>
  DEVICE static void readRight(Right& to, const double* panel, bool runsAlongDepth, int first, int step) {
    readLeft<Extent>(to, panel, runsAlongDepth, first, step);
  }

  DEVICE void add(const Left& a, const Right& b) {
#pragma unroll
    for (int e = 0; e < Rows / 16 * (Columns / 8); e++) {
      const int i = e / (Columns / 8), j = e % (Columns / 8);
      double(&c)[4] = this->sums[i][j];
      mma16x8x4(c[0], c[1], c[2], c[3], a[2 * i], a[2 * i + 1], b[j]);
    }
  }
};

template <class T, int Rows, int Columns>
struct HalfSums : TensorSums<T, Rows, Columns, 32> {
  static constexpr int kSteps = 2;
  using Left = unsigned[Rows / 16][4];
  using Right = unsigned[Columns / 16][4];

  // The lane's block of each 16×16 starts at `row` and `k`.
  template <int Extent, int N>
  DEVICE static void read(unsigned (&to)[N][4], const T* panel, bool runsAlongDepth, int row, int k) {
    using Panel = NaturalPanel<T, Extent, 32>;
    panel += Panel::slot(runsAlongDepth, row, k) +
             laneIndex() % 8 * (runsAlongDepth ? Panel::kRowPitch : Panel::kDepthPitch);
#pragma unroll
    for (int i = 0; i < N; i++)
      loadBlocks(to[i], panel + Panel::slot(runsAlongDepth, 16 * i, 0), !runsAlongDepth);
  }
  template <int Extent>
  DEVICE static void readLeft(Left& to, const T* panel, bool runsAlongDepth, int first, int step) {
    read<Extent>(to, panel, runsAlongDepth, first + (laneIndex() & 8), step * 16 + laneIndex() / 16 * 8);
  }
  template <int Extent>
  DEVICE static void readRight(Right& to, const T* panel, bool runsAlongDepth, int first, int step) {
    read<Extent>(to, panel, runsAlongDepth, first + laneIndex() / 16 * 8, step * 16 + (laneIndex() & 8));
  }

  DEVICE void add(const Left& a, const Right& b) {
#pragma unroll
    for (int e = 0; e < Rows / 16 * (Columns / 8); e++) {
      const int i = e / (Columns / 8), j = e % (Columns / 8);
      mma16x8x16<T>(this->sums[i][j], a[i], b[j / 2][j % 2 * 2], b[j / 2][j % 2 * 2 + 1]);
    }
  }
};

template <class T, int Rows, int Columns>
using WarpSums = std::conditional_t<
    std::is_same_v<T, double>, Float64Sums<Rows, Columns>,
    std::conditional_t<std::is_same_v<T, Float16> || (std::is_same_v<T, Bfloat16> && kHasBfloat16Mma),
                       HalfSums<T, Rows, Columns>, FmaSums<T, Rows, Columns>>>;
