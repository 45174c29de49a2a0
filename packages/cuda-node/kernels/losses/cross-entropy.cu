#include "cross-entropy.cuh"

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
