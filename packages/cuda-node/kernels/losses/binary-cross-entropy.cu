#include "elementwise-loss.cuh"
#include "sigmoid.cuh"

// @arguments
template <class T>
struct BinaryCrossEntropyArguments {
  ElementwiseLoss<T> common;
  Weight posWeight;
};

template <class T, class C = Compute<T>>
struct BinaryCrossEntropy {
  using Arguments = BinaryCrossEntropyArguments<T>;
  const Values<T> posWeights;

  DEVICE BinaryCrossEntropy(const Arguments& args, Index at)
      : posWeights(loadWeights<T>(args.posWeight, at)) {}

  DEVICE static bool isOutOfRange(C target) { return target < 0 || target > 1; }

  // A half with no weight is skipped, so an infinite logit on the right side costs 0.
  DEVICE Term<C> term(C x, C target, int i) const {
    const Sigmoid<C> s(x);
    const C positive = timesUnlessZero(target, posWeights.at[i]), negative = 1 - target;
    return {timesUnlessZero(positive, fmax(-x, C(0)) + s.tail) +
                timesUnlessZero(negative, fmax(x, C(0)) + s.tail),
            timesUnlessZero(negative, s.p) - timesUnlessZero(positive, s.q)};
  }
};

// @kernels BinaryCrossEntropyArguments: binaryCrossEntropy
#define BINARY_CROSS_ENTROPY(dtype, T) ELEMENTWISE_KERNEL(binaryCrossEntropy, dtype, T, BinaryCrossEntropy)
FOR_REAL_DTYPES(BINARY_CROSS_ENTROPY)
