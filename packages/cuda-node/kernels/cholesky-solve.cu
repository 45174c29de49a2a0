#include "matrix/dataflow.cuh"
#include "matrix/small.cuh"
#include "matrix/tile.cuh"

template <class T>
struct SmallSolve {
  MatrixBatch batch;
  Index upper, columns, forward, adjoint;
  const T* factors;
  const T* rhs;
  T* out;
};

// A lane takes a right-hand column, and a group N of them.
template <int N, class T>
DEVICE void choleskySolveSmall(const SmallSolve<T>& p) {
  const int n = p.batch.n;
  const Index parts = greatest<Index>(divideUp<Index>(p.columns, N), 1);
  const LaneGroup<N, T> group(p.batch.count * parts);
  const Index task = group.task;
  const Index matrix = parts == 1 ? task : task / parts, column = (task - matrix * parts) * N + group.lane;
  const int place = group.stageFactor(p.factors + matrix * n * n, n, p.upper, Staging::kLower);
  if (group.isReal && column == 0) p.batch.report(matrix, place);
  if (!group.isReal || column >= p.columns) return;
  const Index origin = matrix * n * p.columns + column;
  T x[N];
#pragma unroll
  for (int i = 0; i < N; i++) x[i] = i < n ? p.rhs[origin + i * p.columns] : T{};
  if (p.forward) substituteForward(x, group.triangle, group.kPitch, n);
  if (p.adjoint) substituteAdjoint(x, group.triangle, group.kPitch, n);
#pragma unroll
  for (int i = 0; i < N; i++) {
    if (i < n) p.out[origin + i * p.columns] = place ? poison<T>() : x[i];
  }
}

template <class T>
struct CheckFactors {
  MatrixBatch batch;
  const T* factors;
  int* places;
  // The counters of the solves that follow, to clear.
  int* counters;
  Index counterCount;
};

// A warp finds a factor's first bad diagonal entry.
template <class T>
DEVICE void checkFactors(const CheckFactors<T>& p) {
  const int n = p.batch.n;
  for (Index i = gridThread(); i < p.counterCount; i += gridThreads()) p.counters[i] = 0;
  for (Index matrix = gridThread() / 32; matrix < p.batch.count; matrix += gridThreads() / 32) {
    const T* factor = p.factors + matrix * n * n;
    int first = n;
#pragma unroll 8
    for (int i = laneIndex(); i < n; i += 32)
      first = least(first, isInvertible(factor[i * Index(n + 1)]) ? n : i);
    for (int step = 16; step > 0; step >>= 1) first = least(first, __shfl_xor_sync(kWholeWarp, first, step));
    if (laneIndex() == 0) p.batch.report(matrix, p.places[matrix] = first < n ? first + 1 : 0);
  }
}

// Each row x of `out` solves x · triangleᵀ = that row of `rhs`. With no `rhs` it is the identity, and only
// the tiles from the diagonal on are made.
template <class T>
struct TiledSolve {
  Index batch, n, rows;
  Dataflow flow;
  const int* places;
  View<T> triangle, rhs, out;
};

template <int S, class T>
DEVICE void choleskySolveTiled(const TiledSolve<T>& p) {
  const Tile<T, S> tile{dynamicShared<T>()}, triangle{tile.cells + tile.kSize};
  const bool isIdentity = !p.rhs.data;
  const int n = p.n, strips = divideUp<Index>(p.rows, S);
  Levels order{p.batch, divideUp(n, S), strips, isIdentity};
  for (Index task = p.flow.draw(); order.locate(task); task = p.flow.draw()) {
    const Index matrix = task / order.width, strip = task - matrix * order.width;
    const int level = order.level, firstColumn = isIdentity ? strip * S : 0, column = firstColumn + level * S;
    const int rows = clampCount(p.rows - strip * S, S), columns = least(n - column, S);
    const bool hasFailed = p.places[matrix];

    if (isIdentity) {
      for (int i = threadIdx.x; i < S * S; i += 2 * S)
        tile(i / S, i % S) = fromReal<T>(level == 0 && i / S == i % S);
    } else {
      tile.load(p.rhs.at(matrix, strip * S, column), rows, columns, false);
    }
    if (level > 0) {
      StripWatch own{p.flow.progress + matrix * strips + strip};
      TileProduct<T, S> product;
      product.run({p.out.at(matrix, strip * S, firstColumn), rows},
                  {p.triangle.at(matrix, column, firstColumn), columns}, level * S, false, triangle.cells,
                  [&](int k) { own.await(k + 1); });
      tile.subtract(product);
    }
    triangle.loadTriangle(p.triangle.at(matrix, column, column), columns);
    // The identity's rows are 0 up to the diagonal, and so is their solution.
    tile.solve(triangle, rows, columns, isIdentity && level == 0 ? warpIndex() * tile.kBand : 0);
    tile.store(p.out.at(matrix, strip * S, column), rows, columns,
               [&](int r, int c) { return hasFailed ? poison<T>() : tile(r, c); });
    p.flow.publish(matrix * strips + strip, level + 1);
  }
}

#define CHOLESKY_SOLVE(dtype, T)                          \
  SMALL_KERNELS(choleskySolveSmall, dtype, T, SmallSolve) \
  KERNEL(checkFactors_##dtype, 128, 1, CheckFactors<T>, checkFactors)
FOR_MATRIX_DTYPES(CHOLESKY_SOLVE)

#define TILED_SOLVE(S, dtype, T) TILE_KERNEL(choleskySolveTiled, S, dtype, T, TiledSolve)
FOR_TILE_SIZES(TILED_SOLVE)
