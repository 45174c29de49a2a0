#include "token-labels.h"

#include "../common/integers.h"
#include "../common/sum.h"

namespace loglik::LOGLIK_ISA {

// @arguments
struct TokenLabels {
  Index positions, length;
  bool shift;
  Typed labels, mask;
  Index classes;
  int64_t ignore_index;
  int32_t* out;
};

namespace {

LOGLIK_INLINE int32_t label_at(const TokenLabels& plan, Index position, bool is_last, Tally& tally) {
  const int64_t kept = plan.mask ? integer_at(plan.mask, position) : 1;
  if (kept < 0) tally.fault(position - plan.positions);
  const Index source = position + plan.shift;
  if (kept <= 0 || (plan.shift && (is_last || (plan.mask && integer_at(plan.mask, source) == 0))))
    return kIgnoredToken;
  if (!plan.labels) return 0;
  const int64_t label = integer_at(plan.labels, source);
  if (label == plan.ignore_index) return kIgnoredToken;
  if (uint64_t(label) >= uint64_t(plan.classes)) tally.fault(source);
  return int32_t(label);
}

}  // namespace

// A mask's fault is tallied below 0, so that it comes first.
// @kernels TokenLabels: token_labels
void token_labels(Context& context, const TokenLabels& plan) {
  const auto find_labels = [&](Index begin, Index end, int, Tally& tally) {
    const TokenLabels local = plan;
    for (Index position = begin, place = begin % local.length; position < end; position++) {
      const bool is_last = ++place == local.length;
      if (is_last) place = 0;
      local.out[position] = label_at(local, position, is_last, tally);
    }
  };
  const Index fault =
      tally_ranges(context, context.schedule(plan.positions, 1.5 * plan.positions), find_labels).fault;
  if (fault == kNoFault) return;
  const int64_t value =
      fault < 0 ? integer_at(plan.mask, fault + plan.positions) : integer_at(plan.labels, fault);
  context.fault_label(fault + plan.positions, value);
}

}  // namespace loglik::LOGLIK_ISA
