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

template <class Op>
void run_rows(Context& context, bool has_second) {
  const Dtype dtype = context.choice<Dtype>();
  const ClassLayout layout(context);
  const RowOperands operands{context.array(dtype), has_second ? context.array(dtype) : Array{},
                             context.array(dtype)};
  with_compute_type(dtype, [&](auto zero) {
    using T = decltype(zero);
    const RowTiling tiling(context, layout, operands, kDtypeOf<T>);
    T* workspace = row_workspace<T>(context, tiling);
    if (!workspace) return;
    for_row_tiles(context, tiling, workspace, [](const RowStage<T>& stage, Index first, Index count, Tally&) {
      for_groups(stage, first, count, Op{});
    });
  });
}

}  // namespace

void log_softmax(Context& context) { run_rows<Forward>(context, false); }
void log_softmax_backward(Context& context) { run_rows<Backward>(context, true); }

}  // namespace loglik::LOGLIK_ISA
