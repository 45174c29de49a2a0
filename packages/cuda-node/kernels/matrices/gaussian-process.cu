// Kernel matrices, and the gradient by their parameters. A warp takes a tile of 16 rows by 8 columns, so that
// it loads few points and stores whole sectors.
#include "../losses/loss.cuh"
#include "kernel-tree.cuh"

// @arguments
template <class T>
struct PointPairs {
  Index batch, rows, columns, features;
  const T* a;
  const T* b;
  Index aStride, bStride;
  KernelTree kernel;
  // Only the tiles that touch the lower triangle count.
  bool isLower;
};

template <class T>
struct Tile {
  using Cells = KernelCells<T>;
  Index matrix, firstRow, column;

  DEVICE Index row(int i) const { return firstRow + 4 * i; }
  DEVICE bool has(const PointPairs<T>& pairs, int i) const {
    return row(i) < pairs.rows && column < pairs.columns && (!pairs.isLower || column <= row(i));
  }

  // A cell past the edge repeats the last point.
  DEVICE Cells cells(const PointPairs<T>& pairs) const {
    Cells out{pairs.kernel};
    Cells::each([&](int i) {
      out.rows[i] = pairs.a + matrix * pairs.aStride + least(row(i), pairs.rows - 1) * pairs.features;
    });
    out.column = pairs.b + matrix * pairs.bStride + least(column, pairs.columns - 1) * pairs.features;
    return out;
  }
};

template <class T, class Visit>
DEVICE void forEachTile(const PointPairs<T>& pairs, Visit visit) {
  const Index down = divideUp<Index>(pairs.rows, 16), across = divideUp<Index>(pairs.columns, 8);
  // Band r of a lower triangle has 2r + 2 tiles.
  const Index tiles = pairs.isLower ? down * (down + 1) : down * across;
  for (Index task = gridThread() / 32; task < pairs.batch * tiles; task += gridThreads() / 32) {
    const Index matrix = task / tiles, tile = task - matrix * tiles;
    const Index band = pairs.isLower ? Index(sqrt(tile + 0.5) - 0.5) : tile / across;
    const Index within = tile - band * (pairs.isLower ? band + 1 : across);
    visit(Tile<T>{matrix, 16 * band + laneIndex() / 8, 8 * within + laneIndex() % 8});
  }
}

// @arguments
template <class T>
struct KernelMatrixArguments {
  PointPairs<T> pairs;
  // Added to the diagonal, or null.
  const T* noise;
  bool isNoisePerPoint;
  T* out;
};

template <class T>
DEVICE void kernelMatrix(const KernelMatrixArguments<T>& args) {
  const PointPairs<T>& pairs = args.pairs;
  forEachTile(pairs, [&](const Tile<T>& tile) {
    typename KernelCells<T>::Cells nodes[KernelCells<T>::kMostNodes];
    const auto values = tile.cells(pairs).evaluateTree(nodes);
    KernelCells<T>::each([&](int i) {
      if (!tile.has(pairs, i)) return;
      const Index line = tile.matrix * pairs.rows + tile.row(i);
      const T noise = args.noise && tile.row(i) == tile.column ? args.noise[args.isNoisePerPoint ? line : 0] : 0;
      args.out[line * pairs.columns + tile.column] = values.at[i] + noise;
    });
  });
}

// @arguments
template <class T>
struct ContractArguments {
  PointPairs<T> pairs;
  Reduction reduction;
  const T* inverse;
  const T* solved;
  // Null unless the noise is per point.
  T* gradNoise;
  // [parameters + 1, warps]. The last row is the noise's.
  double* sums;
};

template <class T>
DEVICE void contract(const ContractArguments<T>& args) {
  const PointPairs<T>& pairs = args.pairs;
  const Index n = pairs.rows, warps = gridThreads() / 32;
  const GradientScale<T> scales(args.reduction);
  // One lane alone touches each sum, so its additions have a fixed order.
  double* const sums = args.sums + gridThread() / 32;
  for (int parameter = laneIndex(); parameter <= pairs.kernel.parameters; parameter += 32) sums[parameter * warps] = 0;
  const auto add = [&](int parameter, T part) {
    part = warpSum(part);
    if (laneIndex() == parameter % 32) atomicAdd(sums + parameter * warps, double(part));
  };
  double trace = 0;
  forEachTile(pairs, [&](const Tile<T>& tile) {
    const T scale = scales.at(args.reduction, tile.matrix);
    const T* solved = args.solved + tile.matrix * n;
    typename KernelCells<T>::Cells weights{};
    KernelCells<T>::each([&](int i) {
      if (!tile.has(pairs, i)) return;
      const Index row = tile.row(i);
      const T inverse = args.inverse[(tile.matrix * n + row) * n + tile.column];
      weights.at[i] = scales.isVoid ? (isnan(inverse) ? inverse : 0) : scale * (inverse - solved[row] * solved[tile.column]);
      if (row != tile.column) return;
      trace += weights.at[i] *= T(0.5);
      if (args.gradNoise) args.gradNoise[tile.matrix * n + row] = weights.at[i];
    });
    tile.cells(pairs).contract(weights, add);
  });
  trace = warpSum(trace);
  if (laneIndex() == pairs.kernel.parameters % 32) sums[pairs.kernel.parameters * warps] = trace;
}

// @arguments
template <class T>
struct ParameterGradientsArguments {
  KernelTree kernel;
  const double* sums;
  Index warps;
  T* gradKernel;
  T* gradNoise;
};

// A block takes a parameter, or the noise.
template <class T>
DEVICE void parameterGradients(const ParameterGradientsArguments<T>& args) {
  const int parameter = blockIdx.x;
  double sum = 0;
#pragma unroll 4
  for (Index warp = threadIdx.x; warp < args.warps; warp += blockDim.x) sum += args.sums[parameter * args.warps + warp];
  sum = blockSum(sum);
  if (threadIdx.x != 0) return;
  if (parameter == args.kernel.parameters)
    *args.gradNoise = sum;
  else
    args.gradKernel[parameter] = sum / static_cast<const T*>(args.kernel.numbers)[parameter];
}

// @kernels KernelMatrixArguments: kernelMatrix
// @kernels ContractArguments: contractKernel
// @kernels ParameterGradientsArguments: parameterGradients
#define GAUSSIAN_PROCESS(dtype, T) \
  KERNEL(kernelMatrix_##dtype, 128, 5, KernelMatrixArguments<T>, kernelMatrix) \
  KERNEL(contractKernel_##dtype, 128, 4, ContractArguments<T>, contract) \
  KERNEL(parameterGradients_##dtype, 256, 4, ParameterGradientsArguments<T>, parameterGradients)
GAUSSIAN_PROCESS(float32, float)
GAUSSIAN_PROCESS(float64, double)
