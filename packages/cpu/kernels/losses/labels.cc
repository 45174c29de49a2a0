#include "labels.h"

namespace loglik::LOGLIK_ISA {
namespace {

template <class Body>
LOGLIK_INLINE auto with_labels(Typed array, Body body) {
  if (array.dtype == Dtype::kInt64) return body(array.as<const int64_t>());
  if (array.dtype == Dtype::kInt32) return body(array.as<const int32_t>());
  return body(array.as<const uint8_t>());
}

using Codes = Vec<Index>;

// A vector of labels. Where an `Index` is too narrow for one, that lane of `fits` is cleared.
template <class Label>
LOGLIK_INLINE Codes load_labels(const Label* from, [[maybe_unused]] Codes& fits) {
  if constexpr (sizeof(Label) > sizeof(Index)) {
    const Index* words = reinterpret_cast<const Index*>(from);
    const Codes first = load(words), second = load(words + kLanes<Index>);
    const Codes low = shuffle<Deinterleave<0>>(first, second);
    fits &= (Codes)(shuffle<Deinterleave<1>>(first, second) == low >> 31);
    return low;
  } else {
    if constexpr (sizeof(Label) == sizeof(Index)) return (Codes)load(from);
    return from_lanes<Index>([&](int lane) LOGLIK_LAMBDA { return Index(from[lane]); });
  }
}

template <class Label>
LabelCounts decode_labels(Index* to, const Label* from, Index count, const Labels labels) {
  Index i = 0;
  LabelCounts found{};
#if !defined(__SSE2__) || defined(__AVX2__)  // SSE2 cannot compare 64-bit lanes.
  const Index ignore = Index(labels.ignore_index), background = Index(labels.background_index);
  if (ignore == labels.ignore_index && background == labels.background_index) {
    Codes fits = ~Codes{}, bad{}, ignored{};
    for (; i + kLanes<Index> <= count; i += kLanes<Index>) {
      const Codes label = load_labels(from + i, fits);
      const Codes is_class = (Codes)((label >= 0) & (label < labels.classes));
      const Codes is_ignored = (Codes)(label == ignore), is_background = (Codes)(label == background);
      // With all bits set a lane is `kBackground`, and one less is `kIgnored`.
      store(to + i, (label | ~is_class | is_ignored | is_background) + is_ignored);
      bad |= ~(is_class | is_ignored | is_background), ignored -= is_ignored;
    }
    // The loop below tells bad labels apart.
    any(bad | ~fits) ? i = 0 : found.ignored = sum_lanes(ignored);
  }
#endif
  for (; i < count; i++) {
    const int64_t label = __atomic_load_n(from + i, __ATOMIC_RELAXED);
    Index code = uint64_t(label) < uint64_t(labels.classes) ? Index(label) : Labels::kBad;
    code = label == labels.background_index ? Labels::kBackground : code;
    code = label == labels.ignore_index ? Labels::kIgnored : code;
    found.ignored += code == Labels::kIgnored, found.has_bad |= code == Labels::kBad;
    to[i] = code;
  }
  return found;
}

}  // namespace

LabelCounts Labels::decode(Index* to, Index first, Index count, Tally& tally) const {
  const LabelCounts found =
      with_labels(array, [&](auto* from) { return decode_labels(to, from + first, count, *this); });
  for (Index i = 0; found.has_bad && i < count; i++) {
    if (to[i] == kBad) tally.fault(first + i);
  }
  return found;
}

template <class T>
void Labels::weigh(T* to, const Index* codes, Index count, LabelCounts found, const T* weights) {
  if (weights) {
    for (Index i = 0; i < count; i++) to[i] = codes[i] >= 0 ? weights[codes[i]] : 0;
  } else if (found.ignored || found.has_bad) {
    for (Index i = 0; i < count; i++) to[i] = T(int(codes[i] >= 0));
  } else {
    fill(to, count, T(1));
  }
}

template <class T>
Totals Labels::survey(const Context& context, Index count, const T* weights) const {
  return tally_ranges(context, context.schedule(count, 0.6 * count),
                      [&](Index begin, Index end, int, Tally& tally) {
                        alignas(kCacheLine) Index codes[kLabelTile];
                        T terms[kLabelTile];
                        for (Index first = begin, length; first < end; first += length) {
                          length = min(kLabelTile, end - first);
                          const LabelCounts found = decode(codes, first, length, tally);
                          if (weights) weigh(terms, codes, length, found, weights);
                          tally.weight.add(weights ? sum_of(terms, length) : double(length - found.ignored));
                        }
                      });
}

template void Labels::weigh(float*, const Index*, Index, LabelCounts, const float*);
template void Labels::weigh(double*, const Index*, Index, LabelCounts, const double*);
template Totals Labels::survey(const Context&, Index, const float*) const;
template Totals Labels::survey(const Context&, Index, const double*) const;

bool Labels::report(Context& context, const Totals& totals) const {
  if (totals.fault == kNoFault) return false;
  context.fault_label(totals.fault,
                      with_labels(array, [&](auto* from) { return int64_t(from[totals.fault]); }));
  return true;
}

}  // namespace loglik::LOGLIK_ISA
