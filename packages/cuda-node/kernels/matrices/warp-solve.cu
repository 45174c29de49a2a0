// Very few right-hand sides of a small factor, where the time goes on reading it. A team of lanes takes a
// matrix, and each lane up to `Parts` of a vector's entries.
#include "batch.cuh"
#include "mma-tile.cuh"

// @arguments
template <class T>
struct WarpSolveArguments {
  MatrixBatch batch;
  // A power of two. With two parts it is 32.
  Index lanes;
  Index columns;
  bool upper, forward, adjoint;
  const T* factor;
  const T* rhs;
  T* out;
};

// Triangular numbers fall on different banks, so a packed triangle reads as well down as across.
DEVICE int packedRow(int row) { return row * (row + 1) >> 1; }

template <int Parts, class T>
DEVICE void choleskySolveWarp(const WarpSolveArguments<T>& args) {
  const int n = args.batch.n, lanes = args.lanes, lane = threadIdx.x & (lanes - 1);
  const Index task = gridThread() >> log2Exact(lanes), matrix = least(task, args.batch.count - 1);
  const bool upper = args.upper, isReal = task == matrix;
  T* const triangle = dynamicShared<T>() + (threadIdx.x >> log2Exact(lanes)) * packedRow(n);
  const auto forParts = [&](auto visit) {
#pragma unroll
    for (int p = 0; p < Parts; p++) visit(p, lane + 32 * p);
  };
  forParts([&](int, int column) {
    const T* from = args.factor + matrix * n * n + column;
    T* to = triangle + (upper ? packedRow(column) : column);
    const int first = upper ? 0 : column, count = column >= n ? 0 : upper ? column + 1 : n - column;
#pragma unroll 8
    for (int i = 0; i < n; i++, to += upper ? 1 : i) {
      if (unsigned(i - first) < unsigned(count)) copyAsync(to, from);
      from = computedOnce(from + n);
    }
  });
  const auto element = [&](Index column, int row) { return (matrix * n + row) * args.columns + column; };
  T x[Parts], inverses[Parts];
  const auto load = [&](Index column) {
    forParts([&](int p, int row) { x[p] = row < n ? args.rhs[element(column, row)] : T{}; });
  };
  load(0);
  awaitCopies();
  __syncwarp();
  int bad = n, rowStarts[Parts];
  forParts([&](int p, int row) {
    rowStarts[p] = computedOnce(packedRow(least(row, n - 1)));
    const T diagonal = conjugate(triangle[rowStarts[p] + least(row, n - 1)], upper);
    if (!isInvertible(diagonal)) bad = least(bad, row);
    inverses[p] = reciprocal(diagonal);
  });
  for (int step = lanes >> 1; step > 0; step >>= 1) bad = least(bad, __shfl_xor_sync(kWholeWarp, bad, step));
  if (isReal && lane == 0) args.batch.report(matrix, bad < n ? bad + 1 : 0);

  for (Index column = 0; column < args.columns; column++) {
    if (column > 0) load(column);
    if (args.forward) {
      forParts([&](int part, int) {
#pragma unroll 8
        for (int c = 32 * part; c < least(n, 32 * part + 32); c++) {
          const T solved = -fromLane(x[part] * inverses[part], c, lanes);
          forParts([&](int p, int row) {
            if (p < part) return;
            const T entry = conjugate(triangle[rowStarts[p] + c], upper);
            if (p > part || row > c) addProduct(x[p], solved, entry);
          });
        }
        x[part] = x[part] * inverses[part];
      });
    }
    if (args.adjoint) {
      const T* line = triangle + packedRow(n - 1);
      forParts([&](int fromEnd, int) {
        const int part = Parts - 1 - fromEnd;
#pragma unroll 8
        for (int c = least(n, 32 * part + 32) - 1; c >= 32 * part; line -= c--) {
          const T solved = -fromLane(x[part] * conjugate(inverses[part]), c, lanes);
          forParts([&](int p, int row) {
            if (p > part) return;
            const T entry = conjugate(line[least(row, n - 1)], !upper);
            if (p < part || row < c) addProduct(x[p], solved, entry);
          });
        }
        x[part] = x[part] * conjugate(inverses[part]);
      });
    }
    forParts([&](int p, int row) {
      if (isReal && row < n) args.out[element(column, row)] = bad < n ? allNaN<T>() : x[p];
    });
  }
}

// @kernels WarpSolveArguments: choleskySolveWarp
#define WARP_SOLVES(dtype, T)                                                              \
  KERNEL(choleskySolveWarp32_##dtype, 128, 8, WarpSolveArguments<T>, choleskySolveWarp<1>) \
  KERNEL(choleskySolveWarp64_##dtype, 128, 4, WarpSolveArguments<T>, choleskySolveWarp<2>)
FOR_MATRIX_DTYPES(WARP_SOLVES)
