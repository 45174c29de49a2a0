#include "short-rows.h"
#include "token-labels.h"

namespace loglik::LOGLIK_ISA {

// @arguments
struct ScoreTokens {
  Index positions, classes, top;
  double softcap, temperature;
  Typed input;
  const int32_t* labels;
  void* log_prob;
  int32_t* rank;
  void* entropy;
  void* top_log_probs;
  int32_t* top_indices;
};

namespace {

constexpr Index kMostTop = 64;

// The greatest logits so far, in order. Classes must come in rising order, or among equals.
template <class T>
struct Leaders {
  LOGLIK_NOINLINE void offer(T logit, Index index, Index top) {
    logit = max(logit, -kInfinity<T>);
    if (count == top && !(logit > logits[top - 1])) return;
    Index place = count < top ? count++ : top - 1;
    for (; place > 0 && logit > logits[place - 1]; place--)
      logits[place] = logits[place - 1], indices[place] = indices[place - 1];
    logits[place] = logit, indices[place] = int32_t(index);
  }

  // `values` are those of the classes from `first` on.
  void scan(const T* values, Index length, Index first, Index top) {
    if (count == 0) hold_places(values, length, top);
    Index i = 0;
    for (; i < length && count < top; i++) offer(values[i], first + i, top);
    for (; i + 4 * kLanes<T> <= length; i += 4 * kLanes<T>) {
      if (!any(Vectors<T, 4>{i}.get(values) > logits[top - 1])) continue;
      for (Index start = i; start < i + 4 * kLanes<T>; start += kLanes<T>) {
        if (any(load(values + start) > logits[top - 1]))
          offer_each(values, start, start + kLanes<T>, first, top);
      }
    }
    offer_each(values, i, length, first, top);
  }

  Index count = 0;
  T logits[kMostTop];
  int32_t indices[kMostTop];

 private:
  // Starts from stand-ins just below a bound that `top` of the values reach, so that few others are offered.
  LOGLIK_NOINLINE void hold_places(const T* values, Index length, Index top) {
    using Lanes = Vectors<T, 4>;
    using V = decltype(Lanes{}.get(values));
    const auto larger = [](auto a, auto b) LOGLIK_LAMBDA { return max(a, b); };
    V peaks = all<V>(-kInfinity<T>), reaching = all<V>(0);
    for (Index i = 0; i + 4 * kLanes<T> <= length; i += 4 * kLanes<T>)
      peaks = max(Lanes{i}.get(values), peaks);
    T each_peak[4 * kLanes<T>];
    Lanes{}.put(each_peak, peaks);
    for (const T peak : each_peak) reaching = reaching + where(all<V>(peak) >= peaks, all<V>(1));
    const V bounds = select(reaching >= T(int(top)), peaks, all<V>(-kInfinity<T>));
    const T bound = across_lanes(merge(bounds, larger), larger)[0];
    const T below = bound - (max(bound, -bound) * T(0x1p-22) + kSmallestNormal<T>);
    if (below < bound) fill(logits, count = top, below);
  }

  LOGLIK_NOINLINE void offer_each(const T* values, Index begin, Index end, Index first, Index top) {
    for (Index i = begin; i < end; i++) {
      if (values[i] > logits[top - 1]) offer(values[i], first + i, top);
    }
  }
};

template <class T>
Index count_greater(const T* values, Index count, T limit) {
  Mask<T> counts{};
  for_vectors<T, 4>(count, [&](auto at) LOGLIK_LAMBDA {
    counts -=
        merge(at.or_else(at.get(values), limit) > limit, [](auto a, auto b) LOGLIK_LAMBDA { return a + b; });
  });
  return Index(sum_lanes(counts));
}

template <class T>
struct Scores {
  Summary summary{};
  Index rank = 0;
  Leaders<T> leaders;
};

template <class T>
class Scorer {
 public:
  explicit Scorer(const ScoreTokens& plan) : plan_(plan), inverse_temperature_(T(1 / plan.temperature)) {}

  Scores<T> score(Index position, Index begin, Index end) const {
    Scores<T> scores;
    if (is_ignored(position)) return scores;
    const T target = plan_.rank ? target_logit(position) : 0;
    for (Index first = begin; first < end; first += kTile<T>) {
      Block<T> block(plan_.input, position * plan_.classes + first, min(kTile<T>, end - first),
                     plan_.positions * plan_.classes);
      if (plan_.rank) scores.rank += count_greater(block.values, block.count, target);
      if (plan_.top) scores.leaders.scan(block.values, block.count, first, plan_.top);
      if (plan_.softcap != 0) {
        cap_logits(block.buffer, block.values, block.count, T(plan_.softcap));
        block.values = block.buffer;
      }
      scores.summary.merge(block.summary(inverse_temperature_), inverse_temperature_);
    }
    return scores;
  }

  // `later` are the scores of the classes that follow.
  void merge(Scores<T>& scores, const Scores<T>& later) const {
    scores.summary.merge(later.summary, inverse_temperature_);
    scores.rank += later.rank;
    for (Index i = 0; i < later.leaders.count; i++)
      scores.leaders.offer(later.leaders.logits[i], later.leaders.indices[i], plan_.top);
  }

  void deliver(Index position, const Scores<T>& scores) const {
    const bool is_kept = !is_ignored(position);
    const RowSoftmax<T> softmax = softmax_of(scores.summary, inverse_temperature_);
    const auto put_log_probs = [&](T* to, const T* logits, Index count) {
      if (is_kept && plan_.softcap != 0) cap_logits(to, logits, count, T(plan_.softcap)), logits = to;
      for (Index i = 0; i < count; i++) to[i] = is_kept ? softmax.shifted(logits[i]) - softmax.log_total : 0;
    };
    static_cast<T*>(plan_.entropy)[position] = is_kept ? softmax.entropy : 0;
    if (plan_.rank) {
      const T target = is_kept ? target_logit(position) : 0;
      put_log_probs(static_cast<T*>(plan_.log_prob) + position, &target, 1);
      plan_.rank[position] = is_kept ? int32_t(scores.rank) : -1;
    }
    if (!plan_.top) return;
    const Index first = position * plan_.top;
    put_log_probs(static_cast<T*>(plan_.top_log_probs) + first, scores.leaders.logits, plan_.top);
    for (Index i = 0; i < plan_.top; i++)
      plan_.top_indices[first + i] = is_kept ? scores.leaders.indices[i] : -1;
  }

 private:
  bool is_ignored(Index position) const { return plan_.labels && plan_.labels[position] == kIgnoredToken; }
  T target_logit(Index position) const {
    return T(read_number(plan_.input, position * plan_.classes + plan_.labels[position]));
  }

  const ScoreTokens& plan_;
  const T inverse_temperature_;
};

// Scores a group of short rows, whose labels are the tile's.
template <class T>
LOGLIK_NOINLINE void score_short_rows(const ScoreTokens& plan, const ShortRows<T>& rows,
                                      const Index* labels) {
  using V = typename ShortRows<T>::V;
  using Lanes = typename ShortRows<T>::Lanes;
  using LaneValues = typename ShortRows<T>::LaneValues;
  const ShortSoftmax<T> softmax = softmax_of(rows, T(1 / plan.temperature));
  const ShortRows<T> uncapped = second_of(rows);
  const auto log_prob = [&](V logits) LOGLIK_LAMBDA {
    LaneValues capped(logits);
    if (plan.softcap != 0) cap_logits(capped.lanes, capped.lanes, rows.count, T(plan.softcap));
    return softmax.shifted(Lanes{}.get(capped.lanes)) - softmax.log_total;
  };
  // To item `place` of each position's `items`.
  const auto put = [&](auto* to, Index items, Index place, V values, int if_ignored) LOGLIK_LAMBDA {
    const LaneValues lanes(values);
    to += rows.position * items + place;
    for (Index lane = 0, end = rows.count; lane < end; lane++)
      to[lane * items] = labels[rows.place + lane] == kIgnoredToken ? if_ignored : lanes[lane];
  };

  put(static_cast<T*>(plan.entropy), 1, 0, softmax.entropy, 0);
  if (plan.rank) {
    const V target = uncapped.pick(labels);
    put(static_cast<T*>(plan.log_prob), 1, 0, log_prob(target), 0);
    const auto is_greater = [&](auto cell) LOGLIK_LAMBDA { return where(cell.first() > target, all<V>(1)); };
    put(plan.rank, 1, 0, uncapped.sum(is_greater), -1);
  }
  // Each pass finds the class that comes next after the last pass's.
  const Slab<T> slab = uncapped.resident;
  V last = all<V>(kInfinity<T>), last_class = all<V>(-1);
  for (Index place = 0; place < plan.top; place++) {
    V best = all<V>(-kInfinity<T>), best_class = all<V>(0);
    for (Index c = slab.count - 1; c >= 0; c--) {
      const V logit = max(Lanes{c * slab.stride}.get(slab.first), all<V>(-kInfinity<T>)),
              index = all<V>(int(c));
      const auto leads = ((logit < last) | ((logit == last) & (index > last_class))) & (logit >= best);
      best = select(leads, logit, best), best_class = select(leads, index, best_class);
    }
    put(static_cast<T*>(plan.top_log_probs), plan.top, place, log_prob(last = best), 0);
    put(plan.top_indices, plan.top, place, last_class = best_class, -1);
  }
}

template <class T>
void run_score_tokens(Context& context, const ScoreTokens& plan) {
  const ClassLayout layout{plan.positions, plan.classes, 1};
  const RowTiling tiling(context, layout, {plan.input, {}, {}}, kDtypeOf<T>, plan.softcap);
  if (has_short_rows(tiling)) {
    T* workspace = row_workspace<T>(context, tiling);
    if (!workspace) return;
    for_row_tiles(context, tiling, workspace,
                  [&](const RowStage<T>& stage, Index first, Index count, Tally&) {
                    Index labels[kLabelTile];
                    read_token_labels(labels, plan.labels, first, count);
                    for_short_rows(stage, first, count,
                                   [&](const ShortRows<T>& rows) { score_short_rows(plan, rows, labels); });
                  });
    return;
  }
  const RowPieces pieces(context, plan.positions, plan.classes, 1);
  const Scorer<T> scorer(plan);
  const bool is_cut = pieces.count > 1;
  Scores<T>* parts = context.workspace<Scores<T>>(is_cut ? pieces.schedule.units : 0);
  if (!parts) return;
  context.for_ranges(pieces.schedule, [&](Index begin, Index end, int) {
    for (Index unit = begin; unit < end; unit++) {
      const Index position = is_cut ? unit / pieces.count : unit, piece = unit - position * pieces.count;
      const Scores<T> scores = scorer.score(position, pieces.begin(piece), pieces.begin(piece + 1));
      is_cut ? void(parts[unit] = scores) : scorer.deliver(position, scores);
    }
  });
  for (Index position = 0; is_cut && position < plan.positions; position++) {
    Scores<T>* row = parts + position * pieces.count;
    for (Index piece = 1; piece < pieces.count; piece++) scorer.merge(row[0], row[piece]);
    scorer.deliver(position, row[0]);
  }
}

}  // namespace

// @kernels ScoreTokens: score_tokens
void score_tokens(Context& context, const ScoreTokens& plan) {
  with_compute_type(plan.input.dtype, [&](auto zero) { run_score_tokens<decltype(zero)>(context, plan); });
}

}  // namespace loglik::LOGLIK_ISA
