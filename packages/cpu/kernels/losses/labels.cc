#include "labels.h"

namespace loglik::LOGLIK_ISA {
namespace {

template <class Body>
LOGLIK_INLINE auto with_labels(Array array, Body body) {
  if (array.dtype == Dtype::kInt64) return body(array.as<const int64_t>());
  if (array.dtype == Dtype::kInt32) return body(array.as<const int32_t>());
  return body(array.as<const uint8_t>());
}

// Returns whether any label is bad.
template <class Label>
bool decode_labels(Index* to, const Label* from, Index count, const Labels labels) {
  Index i = 0;
  bool has_bad = false;
#if defined(__AVX2__) || defined(__aarch64__)
  using Wide = Mask<double>;
  constexpr int kStep = kLanes<int64_t>;
  Wide bad{};
  for (; i + kStep <= count; i += kStep) {
    Wide label{};
    LOGLIK_UNROLL
    for (int lane = 0; lane < kStep; lane++) label[lane] = from[i + lane];
    Wide code = (label >= 0) & (label < labels.classes) ? label : Wide{} + Labels::kBad;
    code = label == labels.background_index ? Wide{} + Labels::kBackground : code;
    code = label == labels.ignore_index ? Wide{} + Labels::kIgnored : code;
    bad |= code == Labels::kBad;
    store(to + i, (Vec<Index>)code);
  }
  has_bad = any(bad);
#endif
  for (; i < count; i++) {
    const int64_t label = __atomic_load_n(from + i, __ATOMIC_RELAXED);
    Index code = uint64_t(label) < uint64_t(labels.classes) ? Index(label) : Labels::kBad;
    code = label == labels.background_index ? Labels::kBackground : code;
    code = label == labels.ignore_index ? Labels::kIgnored : code;
    has_bad |= code == Labels::kBad;
    to[i] = code;
  }
  return has_bad;
}

}  // namespace

void Labels::decode(Index* to, Index first, Index count, Tally& tally) const {
  if (!with_labels(array, [&](auto* from) { return decode_labels(to, from + first, count, *this); })) return;
  for (Index i = 0; i < count; i++) {
    if (to[i] == kBad) return tally.fault(first + i);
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
                          decode(codes, first, length, tally);
                          if (weights) {
                            for (Index i = 0; i < length; i++)
                              terms[i] = codes[i] >= 0 ? weights[codes[i]] : 0;
                            tally.weight.add(sum_of(terms, length));
                            continue;
                          }
                          Index kept = length, i = 0;
                          Vec<Index> ignored{};
                          for (; i + kLanes<Index> <= length; i += kLanes<Index>)
                            ignored += (Vec<Index>)(load(codes + i) == kIgnored);
                          for (; i < length; i++) kept -= codes[i] == kIgnored;
                          tally.weight.add(double(kept + sum_lanes(ignored)));
                        }
                      });
}

template Totals Labels::survey(const Context&, Index, const float*) const;
template Totals Labels::survey(const Context&, Index, const double*) const;

bool Labels::report(Context& context, const Totals& totals) const {
  if (totals.fault == kNoFault) return false;
  context.fault_label(totals.fault,
                      with_labels(array, [&](auto* from) { return int64_t(from[totals.fault]); }));
  return true;
}

}  // namespace loglik::LOGLIK_ISA
