#include "../common/math.h"
#include "elementwise-loss.h"

namespace loglik::LOGLIK_ISA {

// @arguments
struct BinaryCrossEntropy {
  ElementwiseLoss elements;
  Coefficient pos_weight;
};

namespace {

// yes · softplus(-x) + no · softplus(x). It is all made from e = exp(-|x|), so neither tail cancels.
template <bool kHasPosWeight>
struct Formula {
  static constexpr double kLowestTarget = 0, kHighestTarget = 1, kNanoseconds = 0.8;

  template <class V, class T = LaneOf<V>>
  static LOGLIK_INLINE Term<V> term(V x, V t, V pos_weight) {
    const V yes = kHasPosWeight ? where(t != T(0), times(pos_weight, t)) : t, no = T(1) - t;
    const V e = exp_nonpositive(-abs(x));
    // One division serves both the sigmoid and the logarithm.
    const V reciprocal = T(1) / ((e + T(1)) * (e + T(2)));
    const V tail = log1p_reduced(e, e * (e + T(1)) * reciprocal);
    // The signed weights of the outcome that x speaks against, and of the one that it speaks for.
    const V unlikely = select(x > T(0), no, -yes), likely = select(x > T(0), -yes, no);
    const V likely_probability = (e + T(2)) * reciprocal;
    if constexpr (!kHasPosWeight)
      return {tail + times(unlikely, x), fma(likely, e, unlikely) * likely_probability};
    // Both weights can now be 0, which skips even a NaN.
    return {times(yes + no, tail) + times(unlikely, x),
            times(times(likely, e) + unlikely, likely_probability)};
  }
};

}  // namespace

// @kernels BinaryCrossEntropy: binary_cross_entropy
void binary_cross_entropy(Context& context, const BinaryCrossEntropy& plan) {
  if (plan.pos_weight.is_one()) return elementwise_loss<Formula<false>>(context, plan.elements);
  elementwise_loss<Formula<true>>(context, plan.elements, &plan.pos_weight);
}

}  // namespace loglik::LOGLIK_ISA
