#include "row-reduction.h"

namespace loglik::LOGLIK_ISA {

// @arguments
struct LogSumExp {
  ClassLayout layout;
  Typed input;
  void* out;
};

namespace {

template <class T>
struct Tile {
  template <bool kAlong>
  LOGLIK_NOINLINE void operator()(const Group<T, kAlong>& group) const {
    const auto peak = group.peak();
    auto excess = log1p_nonnegative(group.sum_exponentials(peak, false).others);
    // An infinite peak is the result, unless the position holds NaN.
    const auto is_infinite = abs(peak.value) == kInfinity<T>;
    if (LOGLIK_UNLIKELY(any(is_infinite))) {
      const auto if_nan = [](auto cell)
                              LOGLIK_LAMBDA { return where(cell.first() != cell.first(), cell.first()); };
      excess = select(is_infinite, group.sum(if_nan), excess);
    }
    group.scatter(out, peak.value + excess);
  }

  T* out;
};

}  // namespace

// @kernels LogSumExp: log_sum_exp
void log_sum_exp(Context& context, const LogSumExp& plan) {
  reduce_rows(context, {plan.layout, {plan.input, {}, {}}}, [&](auto zero, Index first) {
    using T = decltype(zero);
    return Tile<T>{static_cast<T*>(plan.out) + first};
  });
}

}  // namespace loglik::LOGLIK_ISA
