// The gradients by a kernel's parameters and by the noise, from the inverse of the covariance.
#include "../losses/loss.cuh"
#include "point-pairs.cuh"

constexpr int kThreads = 128;

// @arguments
template <class T>
struct ContractArguments {
  PointPairs<T> pairs;
  Index run;
  Reduction reduction;
  const T* inverse;
  const T* solved;
  // Null unless the noise is per point.
  T* gradNoise;
  // [parameters + 1, warps]. The last row is the noise's.
  double* sums;
  // For so many parameters, each thread first has a sum of its own in shared memory.
  int32_t held;
};

template <class T>
DEVICE void contract(const ContractArguments<T>& args) {
  const PointPairs<T>& pairs = args.pairs;
  const Index n = pairs.rows.count, warps = gridThreads() / 32;
  const GradientScale<T> scales(args.reduction);
  double* const sums = args.sums + gridThread() / 32;
  double* const own = dynamicShared<double>() + threadIdx.x;
  // One lane alone touches each sum, so its additions have a fixed order.
  const auto addWarp = [&](int parameter, double part) {
    part = warpSum(part);
    if (laneIndex() == parameter % 32) atomicAdd(sums + parameter * warps, part);
  };
  const auto add = [&](int parameter, T part) {
    parameter < args.held ? void(own[parameter * kThreads] += part) : addWarp(parameter, part);
  };
  for (int parameter = laneIndex(); parameter <= pairs.kernel.parameters; parameter += 32)
    sums[parameter * warps] = 0;
  for (int parameter = 0; parameter < args.held; parameter++) own[parameter * kThreads] = 0;
  double trace = 0;
  forEachTile(pairs, args.run, [&](const Tile<T>& tile) {
    const T scale = scales.at(args.reduction, tile.matrix);
    const Index first = tile.matrix * n, line = first + least(tile.row, n - 1);
    const bool isDiagonal = tile.row == tile.column;
    const int rows = tile.column <= tile.row ? clampCount(n - tile.row, 2) : 0;
    // A cell that does not count reads one that exists, so that every load is on its way at once.
    const Index column = least(tile.column, n - 1);
    const int down = rows > 1, across = column + 1 < n;
    const T* const from = args.inverse + line * n + column;
    const T inverses[] = {from[0], from[across], from[down * n], from[down * n + across]};
    const T ofRows[] = {args.solved[line], args.solved[line + down]},
            ofColumns[] = {args.solved[first + column], args.solved[first + column + across]};
    typename KernelCells<T>::Cells weights;
    KernelCells<T>::each([&](int i) {
      const T weight = scales.isVoid ? (isnan(inverses[i]) ? inverses[i] : 0)
                                     : scale * (inverses[i] - ofRows[i / 2] * ofColumns[i % 2]);
      weights.at[i] = i / 2 < rows && !(isDiagonal && i == 1) ? weight : 0;
    });
    if (isDiagonal) {
      trace += weights.at[0] *= T(0.5), trace += weights.at[3] *= T(0.5);
      if (args.gradNoise && rows > 0) args.gradNoise[line] = weights.at[0];
      if (args.gradNoise && rows > 1) args.gradNoise[line + 1] = weights.at[3];
    }
    tile.cells().contract(weights, add);
  });
  for (int parameter = 0; parameter < args.held; parameter++) addWarp(parameter, own[parameter * kThreads]);
  addWarp(pairs.kernel.parameters, trace);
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
  for (Index warp = threadIdx.x; warp < args.warps; warp += blockDim.x)
    sum += args.sums[parameter * args.warps + warp];
  sum = blockSum(sum);
  if (threadIdx.x != 0) return;
  if (parameter == args.kernel.parameters)
    *args.gradNoise = sum;
  else
    args.gradKernel[parameter] = sum / static_cast<const T*>(args.kernel.numbers)[parameter];
}

// @kernels ContractArguments: contractKernel
// @kernels ParameterGradientsArguments: parameterGradients
#define GAUSSIAN_PROCESS(dtype, T)                                            \
  KERNEL(contractKernel_##dtype, kThreads, 4, ContractArguments<T>, contract) \
  KERNEL(parameterGradients_##dtype, 256, 4, ParameterGradientsArguments<T>, parameterGradients)
GAUSSIAN_PROCESS(float32, float)
GAUSSIAN_PROCESS(float64, double)
