// Cross-entropy with a cap, a temperature, a z-loss or a focal factor.
#include "cross-entropy.cuh"

// @kernels CrossEntropyArguments: adjustedFew adjustedLong adjustedSlabs adjustedPlanes
// @kernels CrossEntropyArguments: adjustedSmoothedFew adjustedSmoothedLong
// @kernels CrossEntropyArguments: adjustedSmoothedSlabs adjustedSmoothedPlanes
// @kernels CrossEntropyArguments: adjustedDenseFew adjustedDenseLong adjustedDenseSlabs adjustedDensePlanes
#define ADJUSTED(dtype, T)                                                             \
  ROW_KERNELS(adjusted, dtype, CrossEntropy<T, Target::kLabels, true>)                 \
  ROW_KERNELS(adjustedSmoothed, dtype, CrossEntropy<T, Target::kSmoothedLabels, true>) \
  ROW_KERNELS(adjustedDense, dtype, CrossEntropy<T, Target::kProbabilities, true>)
FOR_REAL_DTYPES(ADJUSTED)
