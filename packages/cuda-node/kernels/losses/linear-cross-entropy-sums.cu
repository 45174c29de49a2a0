// Sums the gradients of linearCrossEntropy's layer over the rows, in parts and then as a whole.
#include "../common/pack.cuh"
#include "../common/sum.cuh"
#include "half-scales.cuh"

// @arguments
template <class T>
struct ClassSumsArguments {
  const T* gradLogits;
  // [parts, sumStride], in the compute dtype. Part p takes row p, and every `parts`th after it.
  void* sums;
  Index rows, gradStride, parts, sumStride;
  bool accumulate;
};

template <class T>
DEVICE void classSums(const ClassSumsArguments<T>& args) {
  using C = Compute<T>;
  constexpr int P = kPack<C>;
  const Index part = gridThread() * P / args.sumStride, c = gridThread() * P - part * args.sumStride;
  if (part >= args.parts) return;
  Values<C>* to = static_cast<Values<C>*>(args.sums) + gridThread();
  Values<C> sum{};
#pragma unroll 8
  for (Index row = part; row < args.rows; row += args.parts) {
    const Values<C> terms = loadRun<P>(args.gradLogits + row * args.gradStride + c);
#pragma unroll
    for (int j = 0; j < P; j++) sum.at[j] += terms.at[j];
  }
  const Values<C> before = args.accumulate ? *to : Values<C>{};
#pragma unroll
  for (int j = 0; j < P; j++) sum.at[j] += before.at[j];
  *to = sum;
}

// @arguments
template <class T>
struct LayerGradientsArguments {
  // [parts, sumStride], in the compute dtype. A part has `projectionSize` sums, and then `biasSize`.
  const void* sums;
  T* gradProjection;
  T* gradBias;
  const HalfScales* scales;
  Index parts, sumStride, projectionSize, biasSize;
  Teams teams;
};

template <class T>
DEVICE void layerGradients(const LayerGradientsArguments<T>& args) {
  using C = Compute<T>;
  const Index at = Index(blockIdx.x) * args.teams.count() + args.teams.team();
  const bool isReal = at < args.projectionSize + args.biasSize;
  Total<C> total;
#pragma unroll 4
  for (Index part = args.teams.lane(); part < (isReal ? args.parts : 0); part += args.teams.lanes)
    total.add(static_cast<const C*>(args.sums)[part * args.sumStride + at]);
  const double sum = args.teams.sum(total.value()) * (args.scales ? args.scales->ofProducts : 1);
  if (!isReal || args.teams.lane() != 0) return;
  *(at < args.projectionSize ? args.gradProjection + at : args.gradBias + (at - args.projectionSize)) =
      narrow<T>(C(sum));
}

// @kernels ClassSumsArguments: linearClassSums
// @kernels LayerGradientsArguments: linearLayerGradients
#define LINEAR_SUMS(dtype, T)                                               \
  KERNEL(linearClassSums_##dtype, 256, 4, ClassSumsArguments<T>, classSums) \
  KERNEL(linearLayerGradients_##dtype, 256, 4, LayerGradientsArguments<T>, layerGradients)
FOR_REAL_DTYPES(LINEAR_SUMS)
