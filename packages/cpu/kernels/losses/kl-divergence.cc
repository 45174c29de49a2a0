// One pass over a row finds both softmaxes, and a second, from the cache, the terms and the gradient.
#include "short-rows.h"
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

// With r = ln p - ln q, a class costs q · (exp(r) - 1 - r), and its gradient is p - q.
template <class V>
struct Divergence {
  template <class T, class Values>
  LOGLIK_INLINE Divergence(V input, V target, const RowSoftmax<T, Values>& of_input,
                           const RowSoftmax<T, Values>& of_target) {
    const V x = of_input.shifted(input), y = of_target.shifted(target);
    const V p = exp_nonpositive(x - of_input.log_total), q = exp_nonpositive(y - of_target.log_total);
    const V r = (x - y) - (of_input.log_total - of_target.log_total);
    const V linear = times(q, r), curved = q * exp_beyond_linear<true>(r);
    const auto is_close = abs(r) < T(0.5);
    cost = select(is_close, curved, (p - q) - linear), grad = select(is_close, linear + curved, p - q);
  }

  V cost, grad;
};

// Gives the classes' cost, and sets any `grad`.
template <class T>
LOGLIK_NOINLINE T compare(const T* input, const T* target, Index count, const RowSoftmax<T> of_input,
                          const RowSoftmax<T> of_target, T scale, T* grad) {
  Vec<T> sum{};
  for_vectors<T, 2>(count, [&](auto at) LOGLIK_LAMBDA {
    const Divergence terms(at.get(input), at.get(target), of_input, of_target);
    sum += merge(at.or_else(terms.cost, 0), [](auto a, auto b) LOGLIK_LAMBDA { return a + b; });
    if (grad) at.put(grad, terms.grad * scale);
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
    const RowSoftmax<T> of_input = softmax_of(row.input, inverse_temperature_),
                        of_target = softmax_of(row.target, inverse_temperature_);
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

template <class T>
double sum_short_rows(const Context& context, const KlDivergence& plan, const RowTiling& tiling,
                      T* workspace) {
  using V = typename ShortRows<T>::V;
  const Loss& loss = plan.loss;
  const T inverse_temperature = T(1 / plan.temperature);
  const auto sum_tile = [&](const RowStage<T>& stage, Index first, Index count, Tally& tally) {
    Scales<T> scale_buffer(loss.reduction);
    const T* scales = scale_buffer.read(first, count);
    alignas(kCacheLine) T labels[kLabelTile], loss_buffer[kLabelTile];
    T* losses = loss.losses(first, loss_buffer);
    read_token_labels(labels, plan.labels, first, count);
    for_short_rows(stage, first, count, [&](const ShortRows<T>& rows) {
      const auto of_input = softmax_of(rows, inverse_temperature),
                 of_target = softmax_of(second_of(rows), inverse_temperature);
      const auto is_kept = rows.gather(labels) != T(kIgnoredToken);
      const V scale = rows.gather(scales) * inverse_temperature;
      const V cost = rows.sum([&](auto cell) LOGLIK_LAMBDA {
        const Divergence terms(cell.first(), cell.second(), of_input, of_target);
        cell.put(where(is_kept, terms.grad * scale));
        return terms.cost;
      });
      rows.scatter(losses, where(is_kept, cost));
    });
    loss.collect(tally, first, losses, count);
  };
  return for_row_tiles(context, tiling, workspace, sum_tile).loss;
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

  const ClassLayout layout{plan.positions, plan.classes, 1};
  const RowTiling tiling(context, layout, {plan.loss.input, plan.target, plan.loss.grad}, kDtypeOf<T>);
  if (has_short_rows(tiling)) {
    if (T* workspace = row_workspace<T>(context, tiling))
      plan.loss.finish(sum_short_rows(context, plan, tiling, workspace), layout.size());
    return;
  }
  const RowPieces pieces(context, plan.positions, plan.classes, 2);
  Part* parts = context.workspace<Part>(pieces.count > 1 ? pieces.schedule.units : 0);
  if (!parts) return;
  const double sum =
      pieces.count > 1 ? sum_cut_rows(context, pieces, rows, parts) : sum_whole_rows(context, pieces, rows);
  plan.loss.finish(sum, layout.size());
}

}  // namespace

// @kernels KlDivergence: kl_divergence
void kl_divergence(Context& context, KlDivergence& plan) {
  with_compute_type(plan.loss.input.dtype,
                    [&](auto zero) { run_kl_divergence<decltype(zero)>(context, plan); });
}

}  // namespace loglik::LOGLIK_ISA
