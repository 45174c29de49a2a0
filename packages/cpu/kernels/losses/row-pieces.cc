#include "row-pieces.h"

#include "../common/loop.h"
#include "../common/math.h"

namespace loglik::LOGLIK_ISA {
namespace {

// From this many rows on, each thread takes whole ones.
constexpr Index kManyRows = 128;

}  // namespace

void Summary::merge(const Summary& more, double inverse_temperature) {
  if (more.peak > peak) {
    const Summary lower = *this;
    *this = more;
    if (lower.ties != 0 || lower.below.value() != 0) merge(lower, inverse_temperature);
    return;
  }
  const double gap = min(2000.0, (peak - more.peak) * inverse_temperature),
               shrink = exp_nonpositive(splat(-gap))[0];
  const double total = more.ties + more.below.value();
  if (gap == 0) ties += more.ties;
  below.add(gap == 0 ? more.below.value() : shrink * total);
  depth.add(shrink * (more.depth.value() + gap * total));
}

template <class T>
Summary summarise(const T* logits, Index count, T inverse_temperature, uintptr_t next, Index element_bytes) {
  constexpr int kAtOnce = 4;
  const auto larger = [](auto a, auto b) LOGLIK_LAMBDA { return max(a, b); };
  const auto plus = [](auto a, auto b) LOGLIK_LAMBDA { return a + b; };
  // With a finite peak, a block that is all masked has sums of 0.
  Vec<T> peaks = splat(-kLargest<T>);
  for_vectors<T, kAtOnce>(count, [&](auto at) LOGLIK_LAMBDA {
    peaks = max(merge(at.or_else(at.get(logits), -kInfinity<T>), larger), peaks);
  });
  const T peak = across_lanes(peaks, larger)[0];

  Vec<T> below{}, depth{};
  Mask<T> ties{};
  for_vectors<T, kAtOnce>(count, [&](auto at) LOGLIK_LAMBDA {
    using V = decltype(at.get(logits));
    unrolled<divide_up(sizeof(V), kCacheLine)>([&](auto line) LOGLIK_LAMBDA {
      touch(next + (at.index + line * kCacheLine / sizeof(T)) * element_bytes);
    });
    // A mask's d is finite here, so that its product with 0 is 0.
    const V x = at.or_else(at.get(logits), -kInfinity<T>);
    const V d = max(all<V>(MathConstants<T>::kExpLowest), (x - peak) * inverse_temperature),
            e = exp_nonpositive(d);
    const auto is_tie = d == T(0);
    ties -= merge(is_tie, plus);
    below += merge(where(~is_tie, e), plus);
    depth -= merge(d * e, plus);
  });
  Summary summary{peak, double(sum_lanes(ties))};
  summary.below.start(sum_lanes(below)), summary.depth.start(sum_lanes(depth));
  return summary;
}

template <class T>
RowSoftmax<T> softmax_of(const Summary& summary, T inverse_temperature) {
  const double others = summary.ties == 0 ? kNaN<double> : summary.below.value() + (summary.ties - 1);
  const T log_total = others == others ? log1p_nonnegative(splat(T(others)))[0] : kNaN<T>;
  return {T(summary.peak), log_total, log_total + T(summary.depth.value() / (1 + others)),
          inverse_temperature};
}

RowPieces::RowPieces(const Context& context, Index positions, Index classes, double nanoseconds_per_class)
    : classes(classes) {
  const double nanoseconds = nanoseconds_per_class * classes + 40;
  const Index most = positions >= kManyRows ? 1 : 2 * kManyRows / positions;
  const double worthwhile = 2 * nanoseconds / context.tuning().task_nanoseconds;
  length = round_up(divide_up(classes, Index(max(1.0, min<double>(most, worthwhile)))), 64);
  count = divide_up(classes, length);
  schedule = context.schedule(positions * count, positions * nanoseconds);
  if (count > 1) schedule.tasks = schedule.units;
}

template Summary summarise(const float*, Index, float, uintptr_t, Index);
template Summary summarise(const double*, Index, double, uintptr_t, Index);
template RowSoftmax<float> softmax_of(const Summary&, float);
template RowSoftmax<double> softmax_of(const Summary&, double);

}  // namespace loglik::LOGLIK_ISA
