#include "row-reduction.h"

namespace loglik::LOGLIK_ISA {
namespace {

struct Forward {
  template <class T, bool kAlong>
  LOGLIK_NOINLINE void operator()(const Group<T, kAlong>& group) const {
    const auto peak = group.peak();
    const auto log_total = log1p_nonnegative(group.sum_exponentials(peak, false).others);
    // Adding the two first would round away the logarithm beside a large peak.
    group.write([&](const Slab<T>& slab) LOGLIK_LAMBDA {
      group.put(slab, [&](auto cell) LOGLIK_LAMBDA { return (cell.first() - peak.value) - log_total; });
    });
  }
};

struct Backward {
  template <class T, bool kAlong>
  LOGLIK_NOINLINE void operator()(const Group<T, kAlong>& group) const {
    using V = typename Group<T, kAlong>::V;
    const Lookahead ahead = group.ahead;
    const RowOperands& operands = group.stage.tiling().operands;
    const uintptr_t second_ahead =
        ahead.first + (uintptr_t(operands.second.memory) - uintptr_t(operands.first.memory));
    const V total = group.sum([](auto cell) LOGLIK_LAMBDA { return cell.first(); });
    const V finite_total = min(all<V>(kLargest<T>), max(all<V>(-kLargest<T>), total));
    group.write([&](const Slab<T>& slab) LOGLIK_LAMBDA {
      group.put(slab, [&](auto cell) LOGLIK_LAMBDA {
        cell.look_ahead(ahead);
        cell.look_ahead(second_ahead, ahead.step);
        // At a near-certain class the first subtraction cancels exactly, and the second has all the digits.
        const auto [power, excess] = ExpParts(cell.second());
        return fnma(power * excess, finite_total, fnma(power, total, cell.first()));
      });
    });
  }
};

}  // namespace

// @kernels RowMap: log_softmax log_softmax_backward
void log_softmax(Context& context, const RowMap& plan) { map_rows(context, plan, Forward{}); }
void log_softmax_backward(Context& context, const RowMap& plan) { map_rows(context, plan, Backward{}); }

}  // namespace loglik::LOGLIK_ISA
