#include "../losses/row-reduction.h"

namespace loglik::LOGLIK_ISA {

// Each frame's largest logit, and Σ exp(logit - peak) less 1. The second is NaN where the softmax is.
// @arguments
struct FrameSoftmax {
  ClassLayout layout;
  Typed input;
  void* peaks;
  void* others;
};

namespace {

template <class T>
struct Tile {
  template <bool kAlong>
  LOGLIK_NOINLINE void operator()(const Group<T, kAlong>& group) const {
    const auto peak = group.peak();
    group.scatter(peaks, peak.value);
    group.scatter(others, group.sum_exponentials(peak, false).others);
  }

  T *peaks, *others;
};

}  // namespace

// @kernels FrameSoftmax: frame_softmax
void frame_softmax(Context& context, const FrameSoftmax& plan) {
  reduce_rows(context, {plan.layout, {plan.input, {}, {}}}, [&](auto zero, Index first) {
    using T = decltype(zero);
    return Tile<T>{static_cast<T*>(plan.peaks) + first, static_cast<T*>(plan.others) + first};
  });
}

}  // namespace loglik::LOGLIK_ISA
