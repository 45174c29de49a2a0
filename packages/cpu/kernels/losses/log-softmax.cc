#include "../common/math.h"
#include "row-reduction.h"

namespace loglik::LOGLIK_ISA {
namespace {

struct Forward {
  template <class T, bool kAlong>
  LOGLIK_NOINLINE void operator()(const Group<T, kAlong>& group) const {
    const Lookahead ahead = group.ahead;
    const auto peak = group.peak();
    const auto log_total = log(group.sum([&](auto cell) LOGLIK_LAMBDA {
      cell.look_ahead(ahead);
      return exp_nonpositive(cell.first() - peak);
    }));
    // Adding the two first would round away the logarithm beside a large peak.
    group.write([&](const Slab<T>& slab) LOGLIK_LAMBDA {
      group.put(slab, [&](auto cell) LOGLIK_LAMBDA { return (cell.first() - peak) - log_total; });
    });
  }
};

struct Backward {
  template <class T, bool kAlong>
  LOGLIK_NOINLINE void operator()(const Group<T, kAlong>& group) const {
    const Lookahead ahead = group.ahead;
    const RowOperands& operands = group.stage.tiling().operands;
    const uintptr_t second_ahead =
        ahead.first + (uintptr_t(operands.second.data) - uintptr_t(operands.first.data));
    const auto total = group.sum([](auto cell) LOGLIK_LAMBDA { return cell.first(); });
    group.write([&](const Slab<T>& slab) LOGLIK_LAMBDA {
      group.put(slab, [&](auto cell) LOGLIK_LAMBDA {
        cell.look_ahead(ahead);
        cell.look_ahead(second_ahead, ahead.step);
        return fnma(exp(cell.second()), total, cell.first());
      });
    });
  }
};

}  // namespace

void log_softmax(Context& context) { map_rows<Forward>(context, false); }
void log_softmax_backward(Context& context) { map_rows<Backward>(context, true); }

}  // namespace loglik::LOGLIK_ISA
