#include "matrix/dataflow.cuh"
#include "matrix/packed.cuh"
#include "matrix/small.cuh"
#include "matrix/tile.cuh"

template <class T>
struct SmallCholesky {
  SmallBatch batch;
  const T* matrices;
  T* out;
  double jitter;
};

template <int N, class T>
DEVICE void choleskySmall(const SmallCholesky<T>& p) {
  const LaneGroup<N, T> group(p.batch, p.batch.count);
  const int n = group.n, lane = group.lane;
  const bool upper = p.batch.upper;
  const Index matrix = group.task;
  Real<T> diagonal;
  const int place = group.factor(p.matrices + matrix * n * n, upper, p.jitter, diagonal);
  if (!group.isReal) return;
  if (lane == 0) p.batch.report(matrix, place);
  T* out = p.out + matrix * n * n + lane;
  const T* from = group.triangle + lane * (upper ? group.kPitch : 1);
  const int step = upper ? 1 : group.kPitch;
#pragma unroll 8
  for (int i = 0; i < n; i++) {
    const T value = (upper ? i < lane : i > lane) ? conjugate(from[i * step], upper)
                                                  : fromReal<T>(i == lane ? diagonal : 0);
    out[i * n] = place ? poison<T>() : value;
  }
}

// Left-looking, a column of squares at a time. The first warp has the diagonal square, and while it factors
// that, the others update the squares below.
template <class T>
DEVICE void choleskyPacked(const PackedMatrices<T>& p) {
  __shared__ int failure;
  const PackedTriangle<T> a(p.batch.n);
  const int own = threadIdx.x, warp = warpIndex();
  a.stage(p.input.at(blockIdx.x, 0, 0));
  if (own < a.n) a.diagonal(own) = fromReal<T>(realPart(a.diagonal(own)) + Real<T>(p.jitter));
  int firstPlace = 0;
#pragma unroll 1
  for (int c = 0; c < a.bands; c++) {
    __syncthreads();
#pragma unroll 1
    for (int band = c + warp; c > 0 && band < a.bands; band += a.warps == 1 ? 1
                                                               : warp == 0  ? a.bands
                                                                            : a.warps - 1) {
      BandProduct<T, a.kPitch> product;
#pragma unroll 1
      for (int k = 0; k < c; k++) product.add(a.square(band, k), a.square(c, k), true);
      product.subtractFrom(a.square(band, c));
    }
    if (warp == 0) {
      __syncwarp();
      Real<T> root = 1;
      const int place = factorRows<kBand>(a.square(c, c), a.kPitch, a.n - c * kBand, own % kBand, own < kBand,
                                          a.spare(), root, [] { __syncwarp(); });
      if (own < kBand) a.segment(c * kBand + own, c)[kBand] = fromReal<T>(root);
      if (place && !firstPlace) firstPlace = c * kBand + place;
      if (own == 0) failure = firstPlace;
    }
    __syncthreads();
    if (const int row = (c + 1) * kBand + own; row < a.n) {
      T x[kBand];
      loadRow(x, a.segment(row, c));
      substituteForward(x, a.square(c, c), a.kPitch, kBand, true);
      storeRow(a.segment(row, c), x);
    }
  }
  const int place = failure;
  if (own == 0) p.batch.report(blockIdx.x, place);
  if (own < a.n) a.diagonal(own) = a.segment(own, own >> 4)[kBand];
  a.store(p.out.at(blockIdx.x, 0, 0), [&](T cell, int row, int column) {
    return place ? poison<T>() : column > row ? T{} : cell;
  });
}

struct ClearWords {
  int* words;
  Index count;
};

// A kernel rather than a memset, so that the launch after it can overlap its own.
DEVICE void clear(const ClearWords& p) {
  for (Index i = gridThread(); i < p.count; i += gridThreads()) p.words[i] = 0;
}

KERNEL(clear_int32, 256, 1, ClearWords, clear)

template <class T>
struct TiledCholesky {
  MatrixBatch batch;
  Dataflow flow;
  // One a matrix, zeros at launch: the place of its failure.
  int* places;
  View<T> matrices, out;
  double jitter;
};

// Left-looking: tile (i, j) is A's, less the products of strips i and j so far, then factored or solved.
template <int S, class T>
DEVICE void choleskyTiled(const TiledCholesky<T>& p) {
  const Tile<T, S> tile{dynamicShared<T>()}, triangle{tile.cells + tile.kSize};
  const int n = p.batch.n, tiles = divideUp(n, S);
  Levels order{p.batch.count, tiles, tiles, 1};
  for (Index task = p.flow.draw(); order.locate(task); task = p.flow.draw()) {
    // A column's diagonal tiles come first, since the rest of it waits for them.
    const bool isDiagonal = task < p.batch.count;
    const Index below = task - p.batch.count, matrix = isDiagonal ? task : below / (order.width - 1);
    const int j = order.level, i = isDiagonal ? j : j + 1 + int(below - matrix * (order.width - 1));
    const int rows = least(n - i * S, S), columns = least(n - j * S, S);
    const View<T> out = p.out.at(matrix, i * S, j * S);
    const Index own = matrix * tiles + i, pivots = matrix * tiles + j;

    TileProduct<T, S> product;
    product.startFrom(p.matrices.at(matrix, i * S, j * S), rows, columns, isDiagonal, -1);
    if (!isDiagonal)
      tile.forEachCell(p.out.at(matrix, j * S, i * S), columns, rows, [](T*, T* to, int, int) { *to = T{}; });
    for (int done = 0; done < j;) {
      const int ready = least(p.flow.await(own, pivots, done + 1), j);
      product.add({p.out.at(matrix, i * S, 0), rows}, {p.out.at(matrix, j * S, 0).conjugated(), columns},
                  done * S, ready * S, isDiagonal);
      done = ready;
    }
    tile.assign(product, -1);
    if (isDiagonal) {
      __syncthreads();
      if (const int d = threadIdx.x; d < rows)
        tile(d, d) = fromReal<T>(realPart(tile(d, d)) + Real<T>(p.jitter));
      __syncthreads();
      tile.factor(rows, [&](int place) { atomicCAS(p.places + matrix, 0, j * S + place); });
      if (const int d = threadIdx.x; d < rows) tile(d, d) = tile(d, S);
      __syncthreads();
    } else {
      p.flow.await(pivots, pivots, j + 1);
      triangle.stageTriangle(p.out.at(matrix, j * S, j * S), S);
      triangle.finishTriangle(S);
      tile.solve(triangle, !p.out.isConjugate, rows, S);
    }
    tile.store(out, rows, columns,
               [&](T value, int row, int column) { return isDiagonal && column > row ? T{} : value; });
    p.flow.publish(own, j + 1);
  }
}

template <class T>
struct CholeskyFailures {
  MatrixBatch batch;
  const int* places;
  T* out;
  Index blocksPerMatrix;
};

// A failure is known only once earlier columns are written, so a second launch turns those matrices to NaN.
template <class T>
DEVICE void choleskyFailures(const CholeskyFailures<T>& p) {
  const Index size = p.batch.n * p.batch.n;
  for (Index task = blockIdx.x; task < p.batch.count * p.blocksPerMatrix; task += gridDim.x) {
    const Index matrix = task / p.blocksPerMatrix,
                first = task % p.blocksPerMatrix * blockDim.x + threadIdx.x;
    const int place = p.places[matrix];
    if (first == 0) p.batch.report(matrix, place);
    for (Index i = first; place && i < size; i += p.blocksPerMatrix * blockDim.x)
      p.out[matrix * size + i] = poison<T>();
  }
}

#define SMALL_CHOLESKY(N, dtype, T) SMALL_KERNEL(choleskySmall, N, dtype, T, SmallCholesky)
FOR_SMALL_SIZES(SMALL_CHOLESKY)
SMALL_CHOLESKY(48, float64, double)

#define PACKED_CHOLESKY(dtype, T) PACKED_KERNEL(choleskyPacked, dtype, T)
FOR_MATRIX_DTYPES(PACKED_CHOLESKY)

#define CHOLESKY_FAILURES(dtype, T) \
  KERNEL(choleskyFailures_##dtype, 256, 1, CholeskyFailures<T>, choleskyFailures)
FOR_MATRIX_DTYPES(CHOLESKY_FAILURES)

#define TILED_CHOLESKY(S, dtype, T) TILE_KERNEL(choleskyTiled, S, dtype, T, TiledCholesky)
FOR_TILE_SIZES(TILED_CHOLESKY)
