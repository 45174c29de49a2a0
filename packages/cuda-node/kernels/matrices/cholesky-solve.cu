#include "dataflow.cuh"
#include "small.cuh"
#include "tile.cuh"

// @arguments
template <class T>
struct SmallSolveArguments {
  SmallBatch batch;
  Index columns;
  // The tasks of a matrix.
  Index parts;
  bool forward, adjoint;
  const T* factor;
  const T* rhs;
  T* out;
};

// A lane takes a right-hand column, and a group n of them.
template <int N, class T>
DEVICE void choleskySolveSmall(const SmallSolveArguments<T>& args) {
  const LaneGroup<N, T> group(args.batch, args.batch.matrices.count * args.parts);
  const int n = group.n;
  const Index matrix = args.parts == 1 ? group.task : group.task / args.parts,
              column = (group.task - matrix * args.parts) * n + group.lane;
  const int place = group.stageFactor(args.factor + matrix * n * n, args.batch.upper, Staging::kLower);
  if (group.isReal && column == 0) args.batch.matrices.report(matrix, place);
  if (!group.isReal || column >= args.columns) return;
  const Index origin = matrix * n * args.columns + column;
  T x[N];
#pragma unroll
  for (int i = 0; i < N; i++) x[i] = i < n ? args.rhs[origin + i * args.columns] : T{};
  if (args.forward) substituteForward(x, group.triangle, group.kPitch, n);
  if (args.adjoint) substituteAdjoint(x, group.triangle, group.kPitch, n);
#pragma unroll
  for (int i = 0; i < N; i++) {
    if (i < n) args.out[origin + i * args.columns] = place ? allNaN<T>() : x[i];
  }
}

// @arguments
template <class T>
struct CheckFactorsArguments {
  MatrixBatch batch;
  const T* factor;
  int* places;
  // The counters of the solves that follow, to clear.
  int* counters;
  Index counterCount;
};

// A block finds a factor's first bad diagonal entry.
template <class T>
DEVICE void checkFactors(const CheckFactorsArguments<T>& args) {
  __shared__ int first;
  const int n = args.batch.n;
  for (Index i = gridThread(); i < args.counterCount; i += gridThreads()) args.counters[i] = 0;
  for (Index matrix = blockIdx.x; matrix < args.batch.count; matrix += gridDim.x) {
    const T* factor = args.factor + matrix * n * n;
    if (threadIdx.x == 0) first = n;
    int own = n;
#pragma unroll 4
    for (int i = threadIdx.x; i < n; i += blockDim.x)
      own = least(own, isInvertible(factor[i * Index(n + 1)]) ? n : i);
    __syncthreads();
    if (own < n) atomicMin(&first, own);
    __syncthreads();
    if (threadIdx.x == 0) args.batch.report(matrix, args.places[matrix] = first < n ? first + 1 : 0);
  }
}

// What a square result holds above its diagonal.
// @arguments
enum class Above : int32_t { kSolution, kZeros, kMirror };

// Each row x of `out` solves x · triangleᵀ = that row of `rhs`.
// @arguments
template <class T>
struct TiledSolveArguments {
  Index batch, n, rows;
  Above above;
  Index span;
  Dataflow flow;
  const int* places;
  View<T> triangle, rhs, out;
};

template <int S, class T>
DEVICE void choleskySolveTiled(const TiledSolveArguments<T>& args) {
  const bool isLower = args.above != Above::kSolution;
  const int n = args.n, strips = divideUp<Index>(args.rows, S), span = args.span;
  Levels order{args.batch, divideUp(n, S), strips, isLower, span};
  for (Index task = args.flow.draw(); order.locate(task); task = args.flow.draw()) {
    const int within = int(task) & (span - 1);
    task >>= log2Exact(span);
    const Index matrix = task / order.width,
                strip = task - matrix * order.width + (isLower ? order.level : 0);
    // How many of the strip's tiles come before this one.
    const int level = order.level + within, column = level * S;
    if (column >= n || (isLower && level > strip)) {
      __syncthreads();
      continue;
    }
    const int rows = clampCount(args.rows - strip * S, S), columns = least(n - column, S);
    const bool hasFailed = args.places[matrix];
    const Index batchStrip = matrix * strips + strip;

    TileProduct<T, S> product;
    product.startFrom(args.rhs.at(matrix, strip * S, column), rows, columns, false, -1);
    for (int done = 0; done < level;) {
      const int ready = args.flow.await(batchStrip, batchStrip, done + 1);
      product.add({args.out.at(matrix, strip * S, 0), rows}, {args.triangle.at(matrix, column, 0), columns},
                  done * S, ready * S, false);
      done = ready;
    }
    const int reach = args.above == Above::kZeros && strip == level ? 0 : S;
    storeTile(solutionOf(product, args.triangle.at(matrix, column, column), rows, columns, 0),
              args.out.at(matrix, 0, 0), strip * S, column, rows, columns, args.above == Above::kMirror,
              [&](T value, int r, int c) { return hasFailed       ? allNaN<T>()
                                                  : c - r > reach ? T{}
                                                                  : value; });
    args.flow.publish(batchStrip, level + 1);
    if (args.above == Above::kZeros && strip > level)
      Tile<T, S>{}.fill(args.out.at(matrix, column, strip * S), columns, rows, hasFailed ? allNaN<T>() : T{});
  }
}

// The warp's solution of the diagonal tile's `n` rows, with a lane to each of rows `lane` and `lane + 32`.
template <int S, class T>
DEVICE void substituteVector(T (&x)[S / 32], const Tile<T, S>& triangle, int n, bool conjugated) {
  const int lane = laneIndex();
#pragma unroll
  for (int part = 0; part < S / 32; part++) {
#pragma unroll 8
    for (int c = part * 32; c < least(n, part * 32 + 32); c++) {
      const T solved = fromLane(x[part] * conjugate(triangle(c, c), conjugated), c % 32);
      if (lane == c % 32) x[part] = solved;
#pragma unroll
      for (int i = part; i < S / 32; i++) {
        if (i * 32 + lane > c) addProduct(x[i], -solved, conjugate(triangle(i * 32 + lane, c), conjugated));
      }
    }
  }
}

// For very few right-hand sides, where the time is the chain from one diagonal tile to the next. A task takes
// S entries of one vector, and has its part of the factor on chip before the entries that it waits for
// arrive.
template <int S, class T>
DEVICE void choleskySolveVector(const TiledSolveArguments<T>& args) {
  const Tile<T, S> triangle{dynamicShared<T>()};
  T* const partials = triangle.cells + triangle.kSize;
  const bool alongRows = args.triangle.runsAlongRows();
  const int threadRow = alongRows ? threadIdx.x / 4 : threadIdx.x % (S / 2),
            threadK = alongRows ? threadIdx.x % 4 : threadIdx.x / (S / 2);
  Levels order{args.batch, divideUp(int(args.n), S), int(args.rows), 0, 1};
  for (Index task = args.flow.draw(); order.locate(task); task = args.flow.draw()) {
    const Index matrix = task / args.rows, vector = task - matrix * args.rows;
    const int first = order.level * S, n = least(int(args.n) - first, S);
    const View<T> out = args.out.at(matrix, vector, 0), factor = args.triangle.at(matrix, first, 0);
    T x[S / 32];
#pragma unroll
    for (int i = 0; i < S / 32; i++)
      x[i] = args.rhs.at(matrix, vector, first).load(0, least(i * 32 + laneIndex(), n - 1));
    const bool hasFailed = args.places[matrix];
    triangle.stageTriangle(factor.at(0, 0, first), n);
    awaitCopies();

    T sums[2] = {};
    for (int tile = 0, ready = 0; tile < order.level; tile++) {
      T entries[2][S / 4];
#pragma unroll
      for (int i = 0; i < S / 2; i++)
        entries[i % 2][i / 2] =
            factor.load(least(threadRow + i % 2 * S / 2, n - 1), tile * S + threadK + i / 2 * 4);
      if (tile >= ready) {
        ready = args.flow.await(task, task, tile + 1);
        __syncthreads();
      }
#pragma unroll
      for (int i = 0; i < S / 4; i++) {
        const T solved = out.load(0, tile * S + threadK + 4 * i);
        addProduct(sums[0], entries[0][i], solved);
        addProduct(sums[1], entries[1][i], solved);
      }
    }
    partials[threadK * S + threadRow] = sums[0];
    partials[threadK * S + threadRow + S / 2] = sums[1];
    __syncthreads();
    if (warpIndex() == 0) {
#pragma unroll
      for (int i = 0; i < S / 8; i++) x[i / 4] = x[i / 4] - partials[i % 4 * S + i / 4 * 32 + laneIndex()];
      substituteVector<S>(x, triangle, n, args.triangle.isConjugate);
#pragma unroll
      for (int i = 0; i < S / 32; i++) {
        if (i * 32 + laneIndex() < n)
          out.store(0, first + i * 32 + laneIndex(), hasFailed ? allNaN<T>() : x[i]);
      }
    }
    args.flow.publish(task, order.level + 1);
  }
}

// @kernels SmallSolveArguments: choleskySolveSmall
#define SMALL_SOLVE(N, dtype, T) SMALL_KERNEL(choleskySolveSmall, N, dtype, T, SmallSolveArguments)
FOR_SMALL_SIZES(SMALL_SOLVE)
SMALL_SOLVE(48, float64, double)
SMALL_SOLVE(32, complex128, Complex128)

// @kernels CheckFactorsArguments: checkFactors
#define CHECK_FACTORS(dtype, T) KERNEL(checkFactors_##dtype, 1024, 1, CheckFactorsArguments<T>, checkFactors)
FOR_MATRIX_DTYPES(CHECK_FACTORS)

// @kernels TiledSolveArguments: choleskySolveTiled choleskySolveVector
#define TILED_SOLVE(S, dtype, T)                                    \
  TILE_KERNEL(choleskySolveTiled, S, dtype, T, TiledSolveArguments) \
  TILE_KERNEL(choleskySolveVector, S, dtype, T, TiledSolveArguments)
FOR_TILE_SIZES(TILED_SOLVE)
