// A weighted Gram matrix of up to N float64 columns, in one pass. A lane's entries of four centred points are
// its fragments of both operands, so they go from device memory straight to the tensor cores.
#include "mma-tile.cuh"

// @arguments
template <class T>
struct GramArguments {
  Index batch, rows, n;
  // Blocks that share out a set's rows.
  Index parts;
  const T* x;
  // These two may be null.
  const T* mean;
  const T* weight;
  Index xStride, meanStride, weightStride;
  // [parts, batch, n, n], each exactly symmetric.
  T* sums;
};

constexpr int kWarps = 4;

template <int N, class T>
DEVICE void gram(const GramArguments<T>& args) {
  // Steps of four points that are loaded together.
  constexpr int kSteps = 64 / N, kBlocks = N / 8;
  __shared__ T mean[N];
  const Index part = blockIdx.x / args.batch, set = blockIdx.x - part * args.batch;
  const int n = args.n, g = laneIndex() >> 2, t = laneIndex() & 3;
  if (threadIdx.x < N)
    mean[threadIdx.x] = args.mean && threadIdx.x < n ? args.mean[set * args.meanStride + threadIdx.x] : 0;
  __syncthreads();

  struct Points {
    T entries[kSteps][kBlocks], weights[kSteps];
  };
  const auto load = [&](Index first) {
    Points points;
#pragma unroll
    for (int step = 0; step < kSteps; step++) {
      const Index row = first + 4 * step + t;
      const T* from = args.x + set * args.xStride + row * n + g;
      points.weights[step] = row >= args.rows ? 0
                             : args.weight    ? args.weight[set * args.weightStride + row]
                                              : 1;
#pragma unroll
      for (int j = 0; j < kBlocks; j++)
        points.entries[step][j] = row < args.rows && 8 * j + g < n ? from[8 * j] : 0;
    }
    return points;
  };
  T sums[kBlocks / 2][kBlocks][4] = {};
  const auto forLowerBlocks = [&](auto visit) {
#pragma unroll
    for (int e = 0; e < kBlocks / 2 * kBlocks; e++) {
      if (e % kBlocks / 2 <= e / kBlocks) visit(e / kBlocks, e % kBlocks);
    }
  };
  const Index stride = args.parts * kWarps * 4 * kSteps;
  Index first = (part * kWarps + warpIndex()) * 4 * kSteps;
  for (Points next = load(first); first < args.rows; first += stride) {
    Points points = next;
    next = load(first + stride);
#pragma unroll
    for (int step = 0; step < kSteps; step++) {
      T(&d)[kBlocks] = points.entries[step];
      const T weight = points.weights[step];
#pragma unroll
      for (int j = 0; j < kBlocks; j++) d[j] = weight == 0 ? 0 : d[j] - mean[8 * j + g];
      forLowerBlocks([&](int i, int j) { mma(sums[i][j], weight * d[2 * i], weight * d[2 * i + 1], d[j]); });
    }
  }

  T* const total = dynamicShared<T>();
  for (int turn = 0; turn < kWarps; turn++) {
    if (warpIndex() == turn) {
      forLowerBlocks([&](int i, int j) {
#pragma unroll
        for (int e = 0; e < 4; e++) {
          T& cell = total[(16 * i + e / 2 * 8 + g) * (N + 1) + 8 * j + 2 * t + e % 2];
          cell = turn == 0 ? sums[i][j][e] : cell + sums[i][j][e];
        }
      });
    }
    __syncthreads();
  }
  for (int at = threadIdx.x; at < n * n; at += blockDim.x) {
    const int row = at / n, column = at - row * n;
    args.sums[blockIdx.x * Index(n * n) + at] = total[greatest(row, column) * (N + 1) + least(row, column)];
  }
}

// @kernels GramArguments: gram
KERNEL(gram16_float64, 32 * kWarps, 4, GramArguments<double>, gram<16>)
KERNEL(gram32_float64, 32 * kWarps, 4, GramArguments<double>, gram<32>)
KERNEL(gram64_float64, 32 * kWarps, 2, GramArguments<double>, gram<64>)
