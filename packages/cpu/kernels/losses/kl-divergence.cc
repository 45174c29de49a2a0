// One pass over a row finds both softmaxes, and a second, from the cache, the terms and the gradient.
#include "../common/math.h"
#include "loss.h"
#include "row-pieces.h"
#include "token-labels.h"

namespace loglik::LOGLIK_ISA {

// @arguments
struct KlDivergence {
  Loss loss;
  Index positions, classes;
  double temperature;
  Typed target;
  const int32_t* labels;
};

namespace {

// Gives Σ q · (exp(r) - 1 - r) with r = ln p - ln q, and sets any `grad` to scale · (p - q).
template <class T>
LOGLIK_NOINLINE T compare(const T* input, const T* target, Index count, const RowSoftmax<T> of_input,
                          const RowSoftmax<T> of_target, T scale, T* grad) {
  const T log_ratio = of_input.log_total - of_target.log_total;
  Vec<T> sum{};
  for_vectors<T, 2>(count, [&](auto at) LOGLIK_LAMBDA {
    using V = decltype(at.get(input));
    const V x = of_input.shifted(at.get(input)), y = of_target.shifted(at.get(target));
    const V p = exp_nonpositive(x - of_input.log_total), q = exp_nonpositive(y - of_target.log_total);
    const V r = (x - y) - log_ratio, linear = times(q, r), curved = q * exp_beyond_linear<true>(r);
    const auto is_close = abs(r) < T(0.5);
    sum += merge(at.or_else(select(is_close, curved, (p - q) - linear), 0),
                 [](auto a, auto b) LOGLIK_LAMBDA { return a + b; });
    if (grad) at.put(grad, select(is_close, linear + curved, p - q) * scale);
  });
  return sum_lanes(sum);
}

struct Summaries {
  Summary input{}, target{};
};

template <class T>
class Rows {
 public:
  explicit Rows(const KlDivergence& plan)
      : plan_(plan),
        loss_(plan.loss),
        size_(plan.positions * plan.classes),
        inverse_temperature_(T(1 / plan.temperature)) {}

  bool is_ignored(Index position) const { return plan_.labels && plan_.labels[position] == kIgnoredToken; }

  void merge(Summaries& sums, const Summaries& more) const {
    sums.input.merge(more.input, inverse_temperature_), sums.target.merge(more.target, inverse_temperature_);
  }

  LOGLIK_NOINLINE Summaries summarise(Index position, Index begin, Index end) const {
    Summaries sums;
    for (Index first = begin; first < end && !is_ignored(position); first += kTile<T>) {
      const Index offset = position * plan_.classes + first, count = min(kTile<T>, end - first);
      merge(sums, {Block<T>(loss_.input, offset, count, size_).summary(inverse_temperature_),
                   Block<T>(plan_.target, offset, count, size_).summary(inverse_temperature_)});
    }
    return sums;
  }

  // Gives those classes' part of the row's cost, and sets their gradient.
  LOGLIK_NOINLINE double diverge(Index position, Index begin, Index end, const Summaries& row) const {
    const Index start = position * plan_.classes;
    if (is_ignored(position)) {
      if (loss_.grad)
        __builtin_memset(loss_.grad.at(start + begin), 0, (end - begin) * size_of(loss_.grad.dtype));
      return 0;
    }
    const RowSoftmax<T> of_input(row.input, inverse_temperature_),
        of_target(row.target, inverse_temperature_);
    const Reduction& reduction = loss_.reduction;
    const double scale = reduction.has_uniform_scale() ? reduction.uniform_scale()
                                                       : read_number(reduction.grad_output.tensor, position);
    Sum<double> cost{};
    for (Index first = begin; first < end; first += kTile<T>) {
      const Index offset = start + first, count = min(kTile<T>, end - first);
      Block<T> input(loss_.input, offset, count, size_), target(plan_.target, offset, count, size_);
      T* grad = loss_.grad ? destination(loss_.grad, offset, input.buffer) : nullptr;
      cost.add(compare(input.values, target.values, count, of_input, of_target,
                       T(scale * inverse_temperature_), grad));
      commit(loss_.grad, offset, grad, count);
    }
    return cost.value();
  }

  void deliver(Index position, double cost, Tally& tally) const {
    if (!loss_.reduction.is_none) return tally.loss.add(cost);
    if (loss_.out) loss_.out.as<T>()[position] = T(cost);
  }

 private:
  const KlDivergence& plan_;
  const Loss& loss_;
  const Index size_;
  const T inverse_temperature_;
};

template <class T>
double sum_whole_rows(const Context& context, const RowPieces& pieces, const Rows<T>& rows) {
  const auto sum_range = [&](Index begin, Index end, int, Tally& tally) {
    for (Index position = begin; position < end; position++) {
      const Summaries row = rows.summarise(position, 0, pieces.classes);
      rows.deliver(position, rows.diverge(position, 0, pieces.classes, row), tally);
    }
  };
  return tally_ranges(context, pieces.schedule, sum_range).loss;
}

struct Part {
  Summaries summaries;
  double cost;
};

// The first part of each row gets the whole row's summaries.
template <class T>
double sum_cut_rows(const Context& context, const RowPieces& pieces, const Rows<T>& rows, Part* parts) {
  const Index units = pieces.schedule.units, count = pieces.count;
  context.for_tasks(units, pieces.schedule.workers, [&](Index unit, int) {
    parts[unit].summaries =
        rows.summarise(unit / count, pieces.begin(unit % count), pieces.begin(unit % count + 1));
  });
  for (Index unit = 0; unit < units; unit++) {
    if (unit % count) rows.merge(parts[unit - unit % count].summaries, parts[unit].summaries);
  }
  context.for_tasks(units, pieces.schedule.workers, [&](Index unit, int) {
    const Index piece = unit % count;
    parts[unit].cost = rows.diverge(unit / count, pieces.begin(piece), pieces.begin(piece + 1),
                                    parts[unit - piece].summaries);
  });
  Tally tally;
  for (Index first = 0; first < units; first += count) {
    Sum<double> cost{};
    for (Index piece = 0; piece < count; piece++) cost.add(parts[first + piece].cost);
    rows.deliver(first / count, cost.value(), tally);
  }
  return tally.loss.value();
}

template <class T>
void run_kl_divergence(Context& context, KlDivergence& plan) {
  const Rows<T> rows(plan);
  Index kept = plan.positions;
  for (Index position = 0; plan.labels && position < plan.positions; position++)
    kept -= rows.is_ignored(position);
  plan.loss.reduction.set_count(kept);
  if (plan.positions == 0) return plan.loss.finish(0, 0);

  const RowPieces pieces(context, plan.positions, plan.classes, 2);
  Part* parts = context.workspace<Part>(pieces.count > 1 ? pieces.schedule.units : 0);
  if (!parts) return;
  const double sum =
      pieces.count > 1 ? sum_cut_rows(context, pieces, rows, parts) : sum_whole_rows(context, pieces, rows);
  plan.loss.finish(sum, plan.positions * plan.classes);
}

}  // namespace

// @kernels KlDivergence: kl_divergence
void kl_divergence(Context& context, KlDivergence& plan) {
  with_compute_type(plan.loss.input.dtype,
                    [&](auto zero) { run_kl_divergence<decltype(zero)>(context, plan); });
}

}  // namespace loglik::LOGLIK_ISA
