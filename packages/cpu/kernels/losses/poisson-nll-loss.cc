#include "../common/log-factorial.h"
#include "elementwise-loss.h"

namespace loglik::LOGLIK_ISA {

// @arguments
struct PoissonNllLoss {
  ElementwiseLoss elements;
  bool full;
};

namespace {

// exp(x) - t · x, plus ln Γ(t + 1) if `kIsFull`.
template <bool kIsFull>
struct Formula {
  static constexpr double kLowestTarget = 0, kHighestTarget = kInfinity<double>;
  static constexpr double kNanoseconds = kIsFull ? 1.5 : 0.6;

  template <class V, class T = LaneOf<V>>
  static LOGLIK_INLINE Term<V> term(V x, V t, V) {
    const V rate = exp(x), slope = rate - t;
    V loss = rate - times(t, x);
    if constexpr (kIsFull) {
      const auto is_large = t >= T(kStirlingStart);
      if (any(~is_large)) loss = loss + small_log_factorial(t);
      if (any(is_large)) loss = select(is_large, large_count_loss(x, t, rate), loss);
    }
    // An infinite rate outgrows t · x.
    return {select(rate == kInfinity<T>, slope, loss), slope};
  }

  // The three parts nearly cancel, so this takes them together: t · (exp(d) - 1 - d), with d = x - ln t.
  template <class V, class T = LaneOf<V>>
  static LOGLIK_INLINE V large_count_loss(V x, V t, V rate) {
    const LogArgument<V> count(t);
    const V d = count.subtract_log_from(x);
    const V deviance = select(abs(d) < T(1), t * exp_beyond_linear(d), fnma(t, d + T(1), rate));
    return deviance + stirling_remainder(t, count.log());
  }
};

}  // namespace

// @kernels PoissonNllLoss: poisson_nll_loss
void poisson_nll_loss(Context& context, const PoissonNllLoss& plan) {
  if (plan.full) return elementwise_loss<Formula<true>>(context, plan.elements);
  elementwise_loss<Formula<false>>(context, plan.elements);
}

}  // namespace loglik::LOGLIK_ISA
