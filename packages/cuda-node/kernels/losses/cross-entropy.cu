#include "cross-entropy-row.cuh"
#include "row-reduction.cuh"

// @arguments
template <class T>
struct CrossEntropyArguments {
  RowLayout layout;
  Reduction reduction;
  Labels labels;
  Typed probabilities;
  const T* input;
  T* grad;
  Compute<T>* totalWeight;
  // 1 - smoothing, and smoothing / classes.
  double targetShare, uniformShare;
};

template <class T, Target Kind>
using CrossEntropy = CrossEntropyRow<T, Kind, CrossEntropyArguments<T>>;

// @kernels CrossEntropyArguments: crossEntropyFew crossEntropyLong
// @kernels CrossEntropyArguments: crossEntropySlabs crossEntropyPlanes
// @kernels CrossEntropyArguments: crossEntropySmoothedFew crossEntropySmoothedLong
// @kernels CrossEntropyArguments: crossEntropySmoothedSlabs crossEntropySmoothedPlanes
// @kernels CrossEntropyArguments: crossEntropyDenseFew crossEntropyDenseLong
// @kernels CrossEntropyArguments: crossEntropyDenseSlabs crossEntropyDensePlanes
#define CROSS_ENTROPY(dtype, T)                                                      \
  ROW_KERNELS(crossEntropy, dtype, CrossEntropy<T, Target::kLabels>)                 \
  ROW_KERNELS(crossEntropySmoothed, dtype, CrossEntropy<T, Target::kSmoothedLabels>) \
  ROW_KERNELS(crossEntropyDense, dtype, CrossEntropy<T, Target::kProbabilities>)
FOR_REAL_DTYPES(CROSS_ENTROPY)
