#include "matrix/dataflow.cuh"
#include "matrix/small.cuh"
#include "matrix/tile.cuh"

template <class T>
struct SmallSolve {
  SmallBatch batch;
  Index columns;
  // The tasks of a matrix.
  Index parts;
  Index forward, adjoint;
  const T* factors;
  const T* rhs;
  T* out;
};

// A lane takes a right-hand column, and a group n of them.
template <int N, class T>
DEVICE void choleskySolveSmall(const SmallSolve<T>& p) {
  const LaneGroup<N, T> group(p.batch, p.batch.count * p.parts);
  const int n = group.n;
  const Index matrix = p.parts == 1 ? group.task : group.task / p.parts,
              column = (group.task - matrix * p.parts) * n + group.lane;
  const int place = group.stageFactor(p.factors + matrix * n * n, p.batch.upper, Staging::kLower);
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

    const Index own = matrix * strips + strip;

    TileProduct<T, S> product;
    if (!isIdentity)
      product.startFrom(p.rhs.at(matrix, strip * S, column), rows, columns, false, -1);
    else if (level == 0)
      product.forEach([](int r, int c, T& sum) { sum = fromReal<T>(r == c ? -1 : 0); });
    for (int done = 0; done < level;) {
      const int ready = p.flow.await(own, own, done + 1);
      product.add({p.out.at(matrix, strip * S, firstColumn), rows},
                  {p.triangle.at(matrix, column, firstColumn), columns}, done * S, ready * S, false);
      done = ready;
    }
    triangle.stageTriangle(p.triangle.at(matrix, column, column), columns);
    tile.assign(product, -1);
    triangle.finishTriangle(columns);
    // The identity's rows are 0 up to the diagonal, and so is their solution.
    tile.solve(triangle, p.triangle.isConjugate, rows, columns,
               isIdentity && level == 0 ? warpIndex() * tile.kBand : 0);
    tile.store(p.out.at(matrix, strip * S, column), rows, columns,
               [&](T value, int, int) { return hasFailed ? poison<T>() : value; });
    p.flow.publish(own, level + 1);
  }
}

#define SMALL_SOLVE(N, dtype, T) SMALL_KERNEL(choleskySolveSmall, N, dtype, T, SmallSolve)
FOR_SMALL_SIZES(SMALL_SOLVE)

#define CHECK_FACTORS(dtype, T) KERNEL(checkFactors_##dtype, 128, 1, CheckFactors<T>, checkFactors)
FOR_MATRIX_DTYPES(CHECK_FACTORS)

#define TILED_SOLVE(S, dtype, T) TILE_KERNEL(choleskySolveTiled, S, dtype, T, TiledSolve)
FOR_TILE_SIZES(TILED_SOLVE)
