// Who works on one series: a thread, with matrices of constant sizes in its registers, or a block, with
// matrices of any size in memory. Both offer loops over cells, which `sync` separates.
#pragma once

#include "../common/kernel.cuh"

// What an axis of a state-space model's matrix counts.
enum Extent { kOne, kStates, kWidth };

// What state-space.cuh moves matrices with. A visitor takes (i, j, cell), after the value if it is given one.
template <class Team>
struct CellMoves {
  template <class X>
  DEVICE static int columnsOf(const X& x) {
    return x.columns;
  }
  template <class X>
  DEVICE static int sizeOf(const X& x) {
    return x.rows * x.columns;
  }
  template <class X, class Cell>
  DEVICE static void fill(X& x, Cell cell) {
    Team::cells(x, [&](int i, int j, int at) { x(i, j) = cell(i, j, at); });
  }
  template <class X, class Cell>
  DEVICE static void fillSymmetric(X& x, Cell cell) {
    Team::lowerCells(x, [&](int i, int j, int at) { x(j, i) = x(i, j) = cell(i, j, at); });
  }
  template <class X, class Visit>
  DEVICE static void drain(X& x, Visit visit) {
    Team::cells(x, [&](int i, int j, int at) { visit(x(i, j), i, j, at); });
  }
  template <class X, class Visit>
  DEVICE static void drainLower(X& x, Visit visit) {
    Team::lowerCells(x, [&](int i, int j, int at) { visit(x(i, j), i, j, at); });
  }
};

template <int M, int P>
struct ThreadTeam : CellMoves<ThreadTeam<M, P>> {
  // It has more arithmetic to spare than bandwidth, so it goes back from the state before each update.
  static constexpr bool kUpdatesAgain = true;
  static constexpr int m = M, p = P, kFetched = P, kThreads = 64;
  using Bits = unsigned;

  template <Extent Rows, Extent Columns>
  struct Matrix {
    static constexpr int rows = Rows == kOne ? 1 : Rows == kStates ? M : P;
    static constexpr int columns = Columns == kStates ? M : P;
    double at[rows][columns];

    DEVICE explicit Matrix(ThreadTeam&) {}
    DEVICE double& operator()(int i, int j) { return at[i][j]; }
    DEVICE double& operator()(int j) { return at[0][j]; }
  };

  // The sums over steps that 4 states leave no registers for. They follow a block's staged records.
  template <Extent Rows, Extent Columns>
  struct SharedMatrix {
    static constexpr int rows = Matrix<Rows, Columns>::rows, columns = Matrix<Rows, Columns>::columns;
    double* const data;

    DEVICE explicit SharedMatrix(ThreadTeam& team)
        : data(dynamicShared<double>() + team.taken * kThreads + threadIdx.x) {
      team.taken += rows * columns;
    }
    DEVICE double& operator()(int i, int j) const { return data[(i * columns + j) * kThreads]; }
    DEVICE double& operator()(int j) const { return data[j * kThreads]; }
  };
  template <Extent Rows, Extent Columns>
  using Sum = std::conditional_t<M == 4, SharedMatrix<Rows, Columns>, Matrix<Rows, Columns>>;
  int taken = M * (M + 3) / 2;

  DEVICE ThreadTeam(int, int, void*, Index) {}
  DEVICE static Index worker() { return gridThread(); }
  DEVICE static Index workers() { return gridThreads(); }
  DEVICE static int member() { return 0; }
  DEVICE static int members() { return 1; }
  DEVICE static void sync() {}
  // A warp's workers keep each number side by side.
  static constexpr int kKeptStride = 32;
  DEVICE static Index keptStart(Index size) { return (worker() - laneIndex()) * size + laneIndex(); }

  template <class Visit>
  DEVICE static void repeat(int count, Visit visit) {
#pragma unroll
    for (int k = 0; k < count; k++) visit(k);
  }

  // These two call visit(i, j, cell), where `cell` counts from 0.
  template <class X, class Visit>
  DEVICE static void cells(const X&, Visit visit) {
    repeat(X::rows * X::columns, [&](int cell) { visit(cell / X::columns, cell % X::columns, cell); });
  }
  template <class X, class Visit>
  DEVICE static void lowerCells(const X& x, Visit visit) {
    cells(x, [&](int i, int j, int) {
      if (j <= i) visit(i, j, i * (i + 1) / 2 + j);
    });
  }

  // Calls use(i, j, Σ a(i, k) · b(k, j)) over m × m.
  template <class A, class B, class Use>
  DEVICE static void multiply(A a, B b, Use use) {
    repeat(M * M, [&](int cell) {
      const int i = cell / M, j = cell % M;
      double sum = a(i, 0) * b(0, j);
      repeat(M - 1, [&](int k) { sum = fma(a(i, k + 1), b(k + 1, j), sum); });
      use(i, j, sum);
    });
  }
};

// src/ops/state-space.ts makes room for the matrices, in shared memory if they fit.
template <bool IsOnChip>
struct BlockTeam : CellMoves<BlockTeam<IsOnChip>> {
  static constexpr bool kUpdatesAgain = false;
  // It has a thread for each of a step's numbers.
  static constexpr int kFetched = 1;
  using Bits = unsigned long long;
  const int m, p;
  double* const memory;
  int taken = 0;

  template <Extent Rows, Extent Columns>
  struct Matrix {
    const int rows, columns;
    double* const data;

    DEVICE explicit Matrix(BlockTeam& team)
        : rows(Rows == kOne      ? 1
               : Rows == kStates ? team.m
                                 : team.p),
          columns(Columns == kStates ? team.m : team.p),
          data(team.memory + team.taken) {
      team.taken += rows * (columns | 1);
    }
    // An odd stride spreads a column over the banks.
    DEVICE double& operator()(int i, int j) const { return data[i * (columns | 1) + j]; }
    DEVICE double& operator()(int j) const { return data[j]; }
  };

  template <Extent Rows, Extent Columns>
  using Sum = Matrix<Rows, Columns>;

  DEVICE BlockTeam(int m, int p, void* offChip, Index size)
      : m(m),
        p(p),
        memory(IsOnChip ? dynamicShared<double>() : static_cast<double*>(offChip) + blockIdx.x * size) {}
  DEVICE static Index worker() { return blockIdx.x; }
  DEVICE static Index workers() { return gridDim.x; }
  DEVICE static int member() { return threadIdx.x; }
  DEVICE static int members() { return blockDim.x; }
  DEVICE static void sync() { __syncthreads(); }
  static constexpr int kKeptStride = 1;
  DEVICE static Index keptStart(Index size) { return worker() * size; }

  template <class Visit>
  DEVICE static void repeat(int count, Visit visit) {
#pragma unroll 4
    for (int k = 0; k < count; k++) visit(k);
  }

  // Exact for the few cells of a matrix.
  DEVICE static int quotient(int cell, int columns) {
    return int((cell + 0.5f) * approximateReciprocal(columns));
  }

  template <class X, class Visit>
  DEVICE static void cells(const X& x, Visit visit) {
#pragma unroll 1
    for (int cell = threadIdx.x; cell < x.rows * x.columns; cell += blockDim.x) {
      const int i = x.rows == 1 ? 0 : quotient(cell, x.columns);
      visit(i, cell - i * x.columns, cell);
    }
  }

  // A short row of the triangle and a long one make a row of n + 1 cells.
  template <class X, class Visit>
  DEVICE static void lowerCells(const X& x, Visit visit) {
    const int n = x.rows;
#pragma unroll 1
    for (int cell = threadIdx.x; cell < n * (n + 1) / 2; cell += blockDim.x) {
      const int r = quotient(cell, n + 1), c = cell - r * (n + 1);
      visit(c <= r ? r : n - 1 - r, c <= r ? c : c - r - 1, cell);
    }
  }

  // A warp takes a tile of 16 × 16.
  template <class A, class B, class Use>
  DEVICE void multiply(A a, B b, Use use) const {
    if constexpr (!kHasFloat64Mma) {
      for (int cell = threadIdx.x; cell < m * m; cell += blockDim.x) {
        const int i = quotient(cell, m), j = cell - i * m;
        double sum = 0;
        repeat(m, [&](int k) { sum = fma(a(i, k), b(k, j), sum); });
        use(i, j, sum);
      }
      return;
    }
    const int tiles = (m + 15) / 16, g = laneIndex() / 4, t = laneIndex() % 4;
#pragma unroll 1
    for (int tile = warpIndex(); tile < tiles * tiles; tile += blockDim.x / 32) {
      const int down = quotient(tile, tiles), top = 16 * down + g, left = 16 * (tile - down * tiles);
      // Rows and columns past the edge repeat the last, and are not used.
      const int i0 = least(top, m - 1), i1 = least(top + 8, m - 1);
      const int j0 = least(left + g, m - 1), j1 = least(left + 8 + g, m - 1);
      double c[2][4] = {};
#pragma unroll 4
      for (int k = t; k < m + t; k += 4) {
        const bool counts = k < m;
        const double a0 = counts ? a(i0, k) : 0, a1 = counts ? a(i1, k) : 0;
        mma16x8x4(c[0][0], c[0][1], c[0][2], c[0][3], a0, a1, counts ? b(k, j0) : 0);
        mma16x8x4(c[1][0], c[1][1], c[1][2], c[1][3], a0, a1, counts ? b(k, j1) : 0);
      }
#pragma unroll
      for (int e = 0; e < 8; e++) {
        const int i = top + (e & 2) * 4, j = left + (e & 4) * 2 + 2 * t + (e & 1);
        if (i < m && j < m) use(i, j, c[e / 4][e % 4]);
      }
    }
  }
};
