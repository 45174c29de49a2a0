// Squared distances in one pass, where the factor is a single float64 tile.
#include "tile.cuh"

// @arguments
template <class T>
struct MahalanobisArguments {
  Index batch, rows, n;
  // Blocks that share out a set's rows.
  Index parts;
  View<T> x, factor;
  // Null for 0.
  const T* mean;
  Index meanStride;
  T* out;
};

// Neighbouring blocks take the same rows of different sets, which are often the same points.
template <int S, class T>
DEVICE void mahalanobis(const MahalanobisArguments<T>& args) {
  if constexpr (kUsesMma<T>) {
    __shared__ T mean[S];
    const Tile<T, S> triangle{dynamicShared<T>()};
    const Index part = blockIdx.x / args.batch, set = blockIdx.x - part * args.batch;
    const int n = args.n;
    if (threadIdx.x < n) mean[threadIdx.x] = args.mean ? args.mean[set * args.meanStride + threadIdx.x] : 0;
    const View<T> factor = args.factor.at(set, 0, 0);
    triangle.stageTriangle(factor, n);
    awaitCopies();
    const bool hasFailed =
        __syncthreads_or(threadIdx.x < n && !isInvertible(factor.load(threadIdx.x, threadIdx.x)));

    for (Index first = part * S; first < args.rows; first += args.parts * S) {
      const int rows = clampCount(args.rows - first, S);
      TileProduct<T, S> points;
      points.startFrom(args.x.at(set, first, 0), rows, n, false, -1);
      points.forEach([&](int, int column, T& sum) { sum += mean[column]; });
      points.accumulator.solve(triangle, false, 0, n);
      T squares[2] = {};
      points.accumulator.forEach([&](int row, int column, T value) {
        if (points.laneColumn() + column < n) addProduct(squares[row / 8], value, value);
      });
      const int half = laneIndex() % 2, row = points.laneRow() + 8 * half;
      T sum =
          (half ? squares[1] : squares[0]) + __shfl_xor_sync(kWholeWarp, half ? squares[0] : squares[1], 1);
      sum += __shfl_xor_sync(kWholeWarp, sum, 2);
      if (laneIndex() % 4 < 2 && row < rows)
        args.out[set * args.rows + first + row] = hasFailed ? allNaN<T>() : sum;
    }
  }
}

// @kernels MahalanobisArguments: mahalanobis
TILE_KERNEL(mahalanobis, 32, float64, double, MahalanobisArguments)
TILE_KERNEL(mahalanobis, 64, float64, double, MahalanobisArguments)
