#include "elementwise-loss.cuh"

// @arguments
template <class T>
struct PoissonNllLossArguments {
  ElementwiseLoss<T> common;
  bool full;
};

// rate - t · x + ln Γ(t + 1). From 16 on those nearly cancel, so Stirling's series takes out what they share.
template <class C>
__device__ __noinline__ C fullLoss(C x, C rate, C t) {
  if (t < 16) return rate - t * x + lgamma(t + 1);
  const C logCount = log(t), logRatio = x - logCount, r = 1 / t, r2 = r * r;
  const C excess = fabs(logRatio) < 1 ? t * expm1(logRatio) : rate - t;
  const C series =
      C(1. / 12) - r2 * (C(1. / 360) - r2 * (C(1. / 1260) - r2 * (C(1. / 1680) - r2 * C(1. / 1188))));
  return excess - t * logRatio + (C(0.5) * logCount + C(0.9189385332046728) + r * series);
}

template <class T, class C = Compute<T>>
struct PoissonNllLoss {
  using Arguments = PoissonNllLossArguments<T>;
  const bool full;

  DEVICE PoissonNllLoss(const Arguments& args, Index) : full(args.full && args.common.reduction.loss) {}

  DEVICE static bool isOutOfRange(C target) { return target < 0; }

  DEVICE Term<C> term(C x, C t, int) const {
    const C rate = exponential(x), slope = rate - t;
    const C loss = t == 0 || isinf(rate) ? slope : fma(-t, x, rate);
    return {full && t > 0 && !isinf(rate) ? fullLoss(x, rate, t) : loss, slope};
  }
};

// @kernels PoissonNllLossArguments: poissonNllLoss
#define POISSON_NLL_LOSS(dtype, T) ELEMENTWISE_KERNEL(poissonNllLoss, dtype, T, PoissonNllLoss)
FOR_REAL_DTYPES(POISSON_NLL_LOSS)
