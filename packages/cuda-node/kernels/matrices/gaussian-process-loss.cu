// The gradients by a kernel's parameters and by the noise, from the inverse of the covariance.
#include "../losses/loss.cuh"
#include "point-pairs.cuh"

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
  for (int parameter = laneIndex(); parameter <= pairs.kernel.parameters; parameter += 32)
    sums[parameter * warps] = 0;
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
      weights.at[i] = scales.isVoid ? (isnan(inverse) ? inverse : 0)
                                    : scale * (inverse - solved[row] * solved[tile.column]);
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
#define GAUSSIAN_PROCESS(dtype, T)                                       \
  KERNEL(contractKernel_##dtype, 128, 4, ContractArguments<T>, contract) \
  KERNEL(parameterGradients_##dtype, 256, 4, ParameterGradientsArguments<T>, parameterGradients)
GAUSSIAN_PROCESS(float32, float)
GAUSSIAN_PROCESS(float64, double)
