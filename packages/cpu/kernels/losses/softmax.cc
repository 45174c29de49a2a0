#include "row-reduction.h"

namespace loglik::LOGLIK_ISA {
namespace {

struct Softmax {
  template <class T, bool kAlong>
  LOGLIK_NOINLINE void operator()(const Group<T, kAlong>& group) const {
    const auto peak = group.peak().value;
    // The output holds the exponentials until their sum is known.
    const bool is_saved = group.is_resident();
    const auto reciprocal = T(1) / group.total_exponential(peak, is_saved);
    group.write([&](const Slab<T>& slab) LOGLIK_LAMBDA {
      if (!is_saved) group.put_exponentials(slab, peak);
      group.put(slab, [&](auto cell) LOGLIK_LAMBDA { return cell.out() * reciprocal; });
    });
  }
};

}  // namespace

// @kernels RowMap: softmax
void softmax(Context& context, const RowMap& plan) { map_rows(context, plan, Softmax{}); }

}  // namespace loglik::LOGLIK_ISA
