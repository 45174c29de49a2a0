#include "dataflow.cuh"
#include "packed.cuh"
#include "small.cuh"
#include "tile.cuh"

// @arguments
template <class T>
struct SmallCholeskyArguments {
  SmallBatch batch;
  const T* matrix;
  T* out;
  double jitter;
};

template <int N, class T>
DEVICE void choleskySmall(const SmallCholeskyArguments<T>& args) {
  const LaneGroup<N, T> group(args.batch, args.batch.matrices.count);
  const int n = group.n, lane = group.lane;
  const bool upper = args.batch.upper;
  const Index matrix = group.task;
  Real<T> diagonal;
  const int place = group.factor(args.matrix + matrix * n * n, upper, args.jitter, diagonal);
  if (!group.isReal) return;
  if (lane == 0) args.batch.matrices.report(matrix, place);
  T* out = args.out + matrix * n * n + lane;
  const T* from = group.triangle + lane * (upper ? group.kPitch : 1);
  const int step = upper ? 1 : group.kPitch;
#pragma unroll 8
  for (int i = 0; i < n; i++) {
    const T value = (upper ? i < lane : i > lane) ? conjugate(from[i * step], upper)
                                                  : fromReal<T>(i == lane ? diagonal : 0);
    out[i * n] = place ? allNaN<T>() : value;
  }
}

// Left-looking, a column of squares at a time. The first warp has the diagonal square, and while it factors
// that, the others update the squares below.
template <class T>
DEVICE void choleskyPacked(const PackedArguments<T>& args) {
  __shared__ int failure;
  const PackedTriangle<T> a(args.batch.n);
  const int thread = threadIdx.x, warp = warpIndex();
  a.stage(args.input.at(blockIdx.x, 0, 0));
  if (thread < a.n) a.diagonal(thread) = fromReal<T>(realPart(a.diagonal(thread)) + Real<T>(args.jitter));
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
      Real<T> root;
      const int place = factorRows<kBand, OneWarp>(a.square(c, c), a.kPitch, a.n - c * kBand, thread % kBand,
                                                   thread < kBand, a.spare(), root);
      if (thread < kBand) a.segment(c * kBand + thread, c)[kBand] = fromReal<T>(root);
      if (place && !firstPlace) firstPlace = placeFrom(c * kBand, place);
      if (thread == 0) failure = firstPlace;
    }
    __syncthreads();
    if (const int row = (c + 1) * kBand + thread; row < a.n) {
      T x[kBand];
      loadRow(x, a.segment(row, c));
      substituteForward(x, a.square(c, c), a.kPitch, kBand, true);
      storeRow(a.segment(row, c), x);
    }
  }
  const int place = failure;
  if (thread == 0) args.batch.report(blockIdx.x, place);
  if (thread < a.n) a.diagonal(thread) = a.segment(thread, thread >> 4)[kBand];
  a.store(args.out.at(blockIdx.x, 0, 0), [&](T cell, int row, int column) {
    return place ? allNaN<T>() : column > row ? T{} : cell;
  });
}

// @arguments
struct ClearWordsArguments {
  int* words;
  Index count;
};

// A kernel rather than a memset, so that the launch after it can overlap its own.
DEVICE void clearWords(const ClearWordsArguments& args) {
  for (Index i = gridThread(); i < args.count; i += gridThreads()) args.words[i] = 0;
}

// @kernels ClearWordsArguments: clearWords
KERNEL(clearWords_int32, 256, 1, ClearWordsArguments, clearWords)

// @arguments
template <class T>
struct TiledCholeskyArguments {
  MatrixBatch batch;
  Dataflow flow;
  // One a matrix, zeros at launch: the place of its failure.
  int* places;
  View<T> matrix, out;
  Index span;
  Priority priority;
  double jitter;
};

// Left-looking: tile (i, j) is A's, less the products of strips i and j so far, then factored or solved.
template <int S, class T>
DEVICE void choleskyTiled(const TiledCholeskyArguments<T>& args) {
  const Tile<T, S> tile{dynamicShared<T>()};
  const int n = args.batch.n, tiles = divideUp(n, S), span = args.span;
  Levels order{args.batch.count, tiles, tiles, 1, span};
  for (Index task = args.flow.draw(); order.locate(task); task = args.flow.draw()) {
    // The strips with diagonal tiles come first, since the rest wait for them.
    const int heads = least(span, order.width), j = order.level + (int(task) & (span - 1));
    task >>= log2Exact(span);
    const bool isHead = task < args.batch.count * heads;
    if (!isHead) task -= args.batch.count * heads;
    const int strips = isHead ? heads : order.width - heads;
    const Index matrix = task / strips;
    const int i = order.level + (isHead ? 0 : heads) + int(task - matrix * strips);
    if (j > i) {
      __syncthreads();
      continue;
    }
    const bool isDiagonal = i == j;
    const int rows = least(n - i * S, S), columns = least(n - j * S, S);
    const View<T> out = args.out.at(matrix, i * S, j * S);
    const Index strip = matrix * tiles + i, pivots = matrix * tiles + j;

    TileProduct<T, S> product;
    product.startFrom(args.matrix.at(matrix, i * S, j * S), rows, columns, isDiagonal, -1);
    if (!isDiagonal) tile.fill(args.out.at(matrix, j * S, i * S), columns, rows, T{});
    const bool isOnChain = i <= j + 1;
    for (int done = 0; done < j;) {
      const int ready = least(args.flow.await(strip, pivots, done + 1), j);
      // A task of the chain that has caught up is waited for.
      const bool isUrgent = isOnChain && ready - done <= 2 && ready >= j - 1;
      if (isUrgent) args.priority.claim();
      product.add({args.out.at(matrix, i * S, 0), rows},
                  {args.out.at(matrix, j * S, 0).conjugated(), columns}, done * S, ready * S, isDiagonal,
                  isUrgent ? nullptr : args.priority.claimsHere());
      if (isUrgent) args.priority.release();
      done = ready;
    }
    if (!isDiagonal) args.flow.await(pivots, pivots, j + 1);
    if (isOnChain) args.priority.claim();
    if (isDiagonal) {
      tile.assign(product, -1);
      __syncthreads();
      if (const int d = threadIdx.x; d < rows)
        tile(d, d) = fromReal<T>(realPart(tile(d, d)) + Real<T>(args.jitter));
      __syncthreads();
      tile.factor(rows, [&](int place) { atomicCAS(args.places + matrix, 0, placeFrom(j * S, place)); });
      if (const int d = threadIdx.x; d < rows) tile(d, d) = tile(d, S);
      __syncthreads();
      tile.store(out, rows, columns, S,
                 [](T value, int row, int column) { return column > row ? T{} : value; });
    } else {
      solutionOf(product, args.out.at(matrix, j * S, j * S).conjugated(), rows, S, 0)
          .store(out, rows, columns, S, [](T value, int, int) { return value; });
    }
    if (isOnChain) args.priority.release();
    args.flow.publish(strip, j + 1);
  }
}

// @arguments
template <class T>
struct CholeskyFailuresArguments {
  MatrixBatch batch;
  const int* places;
  T* out;
  Index blocksPerMatrix;
};

// A failure is known only once earlier columns are written, so a second launch turns those matrices to NaN.
template <class T>
DEVICE void choleskyFailures(const CholeskyFailuresArguments<T>& args) {
  const Index size = args.batch.n * args.batch.n;
  for (Index task = blockIdx.x; task < args.batch.count * args.blocksPerMatrix; task += gridDim.x) {
    const Index matrix = task / args.blocksPerMatrix,
                first = task % args.blocksPerMatrix * blockDim.x + threadIdx.x;
    const int place = args.places[matrix];
    if (first == 0) args.batch.report(matrix, place);
    for (Index i = first; place && i < size; i += args.blocksPerMatrix * blockDim.x)
      args.out[matrix * size + i] = allNaN<T>();
  }
}

// @kernels SmallCholeskyArguments: choleskySmall
#define SMALL_CHOLESKY(N, dtype, T) SMALL_KERNEL(choleskySmall, N, dtype, T, SmallCholeskyArguments)
FOR_SMALL_SIZES(SMALL_CHOLESKY)
SMALL_CHOLESKY(48, float64, double)

// @kernels PackedArguments: choleskyPacked
#define PACKED_CHOLESKY(dtype, T) PACKED_KERNEL(choleskyPacked, dtype, T)
FOR_MATRIX_DTYPES(PACKED_CHOLESKY)

// @kernels CholeskyFailuresArguments: choleskyFailures
#define CHOLESKY_FAILURES(dtype, T) \
  KERNEL(choleskyFailures_##dtype, 256, 1, CholeskyFailuresArguments<T>, choleskyFailures)
FOR_MATRIX_DTYPES(CHOLESKY_FAILURES)

// @kernels TiledCholeskyArguments: choleskyTiled
#define TILED_CHOLESKY(S, dtype, T) TILE_KERNEL(choleskyTiled, S, dtype, T, TiledCholeskyArguments)
FOR_TILE_SIZES(TILED_CHOLESKY)
