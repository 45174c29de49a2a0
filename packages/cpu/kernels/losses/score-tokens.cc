#include "../common/loop.h"
#include "row-pieces.h"
#include "softcap.h"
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
    const RowSoftmax<T> softmax(scores.summary, inverse_temperature_);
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

template <class T>
void run_score_tokens(Context& context, const ScoreTokens& plan) {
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
