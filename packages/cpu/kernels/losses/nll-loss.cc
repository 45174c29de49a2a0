#include "../common/stream.h"
#include "class-loss.h"

namespace loglik::LOGLIK_ISA {
namespace {

constexpr Index kStagedBytes = 8192, kClearedBytes = 128 << 10, kMostSpreadClasses = 4;

// Up to `kLabelTile` positions: each one's weight, which is 0 if it is skipped, and the offset of its class.
template <class T>
struct Picks {
  Picks(const ClassLoss& plan, Index first, Index count, Tally& tally) {
    const Index classes = plan.layout.classes, inner = plan.layout.inner;
    const LabelCounts found = plan.labels.decode(offsets, first, count, tally);
    are_weights_one = !plan.weight && !found.ignored && !found.has_bad;
    if (!are_weights_one) Labels::weigh(weights, offsets, count, found, static_cast<const T*>(plan.weight));
    if (inner == 1) {
      Vec<Index> starts = from_lanes<Index>([&](int lane) LOGLIK_LAMBDA { return (first + lane) * classes; });
      for (Index i = 0; i < count; i += kLanes<Index>, starts += kLanes<Index> * classes) {
        const Vec<Index> label = load_up_to(offsets + i, count - i);
        store(offsets + i, starts + where(label >= 0, label));
      }
      return;
    }
    Index start = first / inner * classes * inner, within = first % inner;
    for (Index i = 0; i < count; i++) {
      offsets[i] = start + within + max<Index>(offsets[i], 0) * inner;
      if (++within == inner) within = 0, start += classes * inner;
    }
  }

  // Sets `to` to minus the values times their weights.
  void negate_weighted(T* to, const T* values, Index count) const {
    if (are_weights_one)
      return for_vectors<T>(count, [&](auto at) LOGLIK_LAMBDA { at.put(to, -at.get(values)); });
    for_vectors<T>(count,
                   [&](auto at) LOGLIK_LAMBDA { at.put(to, times(-at.get(weights), at.get(values))); });
  }

  alignas(kCacheLine) Index offsets[kLabelTile];
  // Not written if `are_weights_one`.
  T weights[kLabelTile];
  bool are_weights_one;
};

template <class T>
Totals make_losses(const Context& context, const ClassLoss& plan) {
  const Schedule schedule = context.schedule(plan.layout.positions, 3.0 * plan.layout.positions);
  // Where a row fits in a line, every line is wanted, whatever the labels. Still shorter rows arrive in time.
  const double row_bytes = double(plan.layout.classes) * sizeof(T);
  const bool looks_ahead = plan.layout.inner == 1 && row_bytes > kCacheLine / 4 && row_bytes <= kCacheLine;
  return tally_ranges(context, schedule, [&](Index begin, Index end, int, Tally& tally) {
    alignas(kCacheLine) T buffer[kLabelTile];
    for (Index first = begin, count; first < end; first += count) {
      count = min(kLabelTile, end - first);
      const Picks<T> picks(plan, first, count, tally);
      // A loop of bare loads keeps many cache misses in flight.
      if (plan.layout.classes > 0 && plan.loss.input.dtype == kDtypeOf<T>) {
        const T* input = plan.loss.input.as<T>();
        const uintptr_t tile_bytes = kLabelTile * sizeof(T) * plan.layout.classes;
        if (looks_ahead) {
          for (Index i = 0; i < count; i++) {
            prefetch(uintptr_t(input + picks.offsets[i]) + tile_bytes);
            buffer[i] = input[picks.offsets[i]];
          }
        } else {
          for (Index i = 0; i < count; i++) buffer[i] = input[picks.offsets[i]];
        }
      } else if (plan.layout.classes > 0) {
        uint16_t halves[kLabelTile];
        for (Index i = 0; i < count; i++) halves[i] = plan.loss.input.as<uint16_t>()[picks.offsets[i]];
        read_into(buffer, {reinterpret_cast<char*>(halves), plan.loss.input.dtype}, 0, count);
      }
      tally.weight.add(picks.are_weights_one ? count : sum_of(picks.weights, count));
      if (picks.are_weights_one && !plan.loss.reduction.is_none) {
        tally.loss.add(-sum_of(buffer, count));
      } else {
        T* losses = plan.loss.losses(first, buffer);
        picks.negate_weighted(losses, buffer, count);
        plan.loss.collect(tally, first, losses, count);
      }
    }
  });
}

// Writes the gradient's nonzero elements into cleared memory.
template <class T, class Element>
void scatter(const ClassLoss& plan, Index first, Index count, Scales<T>& scales, Element* to, Index origin,
             Tally& tally) {
  Picks<T> picks(plan, first, count, tally);
  picks.negate_weighted(picks.weights, scales.read(first, count), count);
  if constexpr (kSame<Element, T>) {
    for (Index i = 0; i < count; i++) to[picks.offsets[i] - origin] = picks.weights[i];
  } else {
    Element values[kLabelTile];
    write_from({reinterpret_cast<char*>(values), plan.loss.input.dtype}, 0, picks.weights, count);
    for (Index i = 0; i < count; i++) to[picks.offsets[i] - origin] = values[i];
  }
}

// For each lane of one of the vectors that a vector's worth of rows fill, its row.
template <int kClasses, int kFirst>
struct RowOf {
  static constexpr int from(int lane) { return (kFirst + lane) / kClasses; }
};

// A vector of codes, in lanes as wide as a T.
template <class T>
LOGLIK_INLINE auto load_codes(const Index* from) {
  if constexpr (sizeof(T) == sizeof(Index)) {
    return load(from);
  } else if constexpr (sizeof(T) < sizeof(Index)) {
    return shuffle<Deinterleave<0>>((Vec<int32_t>)load(from), (Vec<int32_t>)load(from + kLanes<Index>));
  } else {
    return from_lanes<int64_t>([&](int lane) LOGLIK_LAMBDA { return int64_t(from[lane]); });
  }
}

template <int kClasses, int kFirst = 0, class T, class Codes>
LOGLIK_INLINE void store_rows(T* to, Codes labels, Vec<T> values) {
  using Pick = RowOf<kClasses, kFirst>;
  using Code = LaneOf<Codes>;
  const Codes classes =
      from_lanes<Code>([](int lane) LOGLIK_LAMBDA { return Code((kFirst + lane) % kClasses); });
  store(to + kFirst, where(shuffle<Pick>(labels, labels) == classes, shuffle<Pick>(values, values)));
  if constexpr (kFirst + kLanes<T> < kClasses * kLanes<T>)
    store_rows<kClasses, kFirst + kLanes<T>>(to, labels, values);
}

// Writes the gradient of very short rows in whole vectors, which is quicker than clearing and scattering.
template <class T>
void spread(const ClassLoss& plan, Index first, Index count, Scales<T>& scales, T* to, Tally& tally) {
  alignas(kCacheLine) Index codes[kLabelTile];
  alignas(kCacheLine) T weights[kLabelTile];
  const LabelCounts found = plan.labels.decode(codes, first, count, tally);
  Labels::weigh(weights, codes, count, found, static_cast<const T*>(plan.weight));
  const T* factors = scales.read(first, count);
  const Index classes = plan.layout.classes;
  Index i = 0;
  for (; i + kLanes<T> <= count; i += kLanes<T>, to += kLanes<T> * classes) {
    const Vec<T> values = times(-load(weights + i), load(factors + i));
    const auto labels = load_codes<T>(codes + i);
    if (classes == 2)
      store_rows<2>(to, labels, values);
    else if (classes == 3)
      store_rows<3>(to, labels, values);
    else
      store_rows<4>(to, labels, values);
  }
  for (; i < count; i++) {
    for (Index c = 0; c < classes; c++)
      *to++ = codes[i] == c && weights[i] != 0 ? -weights[i] * factors[i] : 0;
  }
}

// Clears the positions from `first` on, which lie in one block or start one.
template <class Element>
Index clear_positions(const ClassLoss& plan, Index first, Index most, Element* to) {
  const Index within = first % plan.layout.inner;
  if (within == 0 && most >= plan.layout.inner) {
    const Index count = most / plan.layout.inner * plan.layout.inner;
    __builtin_memset(to, 0, count * plan.layout.classes * sizeof(Element));
    return count;
  }
  const Index count = min(most, plan.layout.inner - within);
  for (Index c = 0; c < plan.layout.classes; c++)
    __builtin_memset(to + c * plan.layout.inner, 0, count * sizeof(Element));
  return count;
}

template <class T, class Element>
Totals make_gradient(const Context& context, const ClassLoss& plan) {
  const Index position_bytes = plan.layout.classes * sizeof(Element);
  const double bytes = double(position_bytes) * plan.layout.positions;
  const bool is_streamed = kCanStream && plan.layout.inner == 1 && bytes >= context.tuning().stream_bytes;
  // Short rows are composed in the cache. Long ones are nearly all zeros, and can afford a miss for the rest.
  const bool is_staged = is_streamed && position_bytes <= kStagedBytes / 8;
  const bool is_spread = kSame<Element, T> && plan.layout.inner == 1 && plan.layout.classes >= 2 &&
                         plan.layout.classes <= kMostSpreadClasses;
  const Index step = is_staged                ? min(kLabelTile, kStagedBytes / position_bytes)
                     : is_streamed            ? kLabelTile
                     : plan.layout.inner == 1 ? min(kLabelTile, divide_up(kClearedBytes, position_bytes))
                                              : max(kLabelTile, kClearedBytes / position_bytes);
  const Schedule schedule =
      context.schedule(plan.layout.positions, 0.05 * bytes + 2.0 * plan.layout.positions);
  return tally_ranges(context, schedule, [&](Index begin, Index end, int, Tally& tally) {
    alignas(kCacheLine) Element staged[kStagedBytes / sizeof(Element)];
    Scales<T> scales(plan.loss.reduction);
    for (Index first = begin, count; first < end; first += count) {
      const Index origin = plan.layout.offset(first);
      Element* target = plan.loss.grad.as<Element>() + origin;
      Element* to = is_staged ? staged : target;
      count = min(step, end - first);
      if (is_spread) {
        if constexpr (kSame<Element, T>) spread(plan, first, count, scales, to, tally);
      } else if (is_streamed && !is_staged) {
        stream_zeros(reinterpret_cast<char*>(to), count * position_bytes);
      } else {
        count = clear_positions(plan, first, count, to);
      }
      for (Index i = 0; i < count && !is_spread; i += kLabelTile)
        scatter(plan, first + i, min(kLabelTile, count - i), scales, to, origin, tally);
      if (is_staged)
        stream_bytes(reinterpret_cast<char*>(target), reinterpret_cast<char*>(staged),
                     count * position_bytes);
    }
    finish_streaming();
  });
}

}  // namespace

// @kernels ClassLoss: nll_loss
void nll_loss(Context& context, ClassLoss& plan) {
  with_compute_type(plan.loss.input.dtype, [&](auto zero) {
    using T = decltype(zero);
    const bool has_gradient = plan.loss.grad && plan.layout.size() > 0;
    // The gradient's pass checks the labels too, so they need a pass of their own only for their weight.
    const bool needs_survey = !has_gradient || plan.total_weight || plan.loss.reduction.divides_by_count;
    double sum = 0;
    if (plan.loss.out) {
      const Totals totals = make_losses<T>(context, plan);
      if (plan.labels.report(context, totals)) return;
      plan.set_total_weight<T>(totals.weight);
      sum = totals.loss;
    } else if (needs_survey && !plan.survey<T>(context)) {
      return;
    }
    if (has_gradient) {
      auto make = make_gradient<T, T>;
      if constexpr (kIsFloat<T>) {
        if (plan.loss.grad.dtype != Dtype::kFloat32) make = make_gradient<T, uint16_t>;
      }
      if (plan.labels.report(context, make(context, plan))) return;
    }
    plan.loss.finish(sum, plan.layout.size());
  });
}

}  // namespace loglik::LOGLIK_ISA
