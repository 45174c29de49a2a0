#include "../common/math.h"
#include "broadcast-fold.h"
#include "broadcast.h"
#include "loss.h"

namespace loglik::LOGLIK_ISA {

// @arguments
struct GaussianAxis {
  Index size, target_stride, variance_stride;
};

// @arguments
struct GaussianNllLoss {
  Loss loss;
  Index size;
  Typed target;
  NumberOrTensor variance;
  Index variance_size;
  bool is_log_variance;
  double eps, constant;
  Typed grad_variance;
  int32_t axis_count;  // @length axes
  GaussianAxis axes[kMaxAxes];
};

namespace {

// Beyond these, the reciprocal of a variance and what is made from it come close to underflowing.
template <class T>
constexpr T kHugeVariance = T(kIsFloat<T> ? 0x1p100 : 0x1p990);
template <class T>
constexpr T kHugeLogVariance = kIsFloat<T> ? 69 : 686;

struct Results {
  double loss, grad, grad_variance;
};

// One element, in an order that overflows only if the result does.
Results careful_element(const GaussianNllLoss& plan, double input, double target, double variance,
                        double scale) {
  const bool is_log = plan.is_log_variance;
  const Vec<double> v = splat(is_log ? variance : max(plan.eps, variance));
  const double precision = (is_log ? exp(v * -0.5) : 1.0 / sqrt(v))[0];
  const auto over_deviation = [&](double x) { return x == 0 && is_log ? x : x * precision; };
  const double z = is_finite(input - target) ? over_deviation(input - target)
                                             : 2 * over_deviation(0.5 * input - 0.5 * target);
  const double half_slope = (1 - z) * (0.5 * scale);
  return {0.5 * z * z + (0.5 * (is_log ? v : log(v))[0] + plan.constant), over_deviation(z * scale),
          is_log ? half_slope * (1 + z) : half_slope * precision * (1 + z) * precision};
}

template <class T>
class Worker {
 public:
  using V = Vec<T>;

  Worker(const GaussianNllLoss& plan, const Axes& target_axes, const Axes& variance_axes, Tally& tally)
      : plan_(plan),
        variance_axes_(variance_axes),
        tally_(tally),
        targets_({0, plan.target}, target_axes),
        variances_(plan.variance, variance_axes),
        scales_(plan.loss.reduction) {}

  // Makes the losses and gradients of a tile, and returns its terms of the variance's gradient.
  T* terms(Index first, Index count) {
    const Loss& loss = plan_.loss;
    const bool has_variance_each = plan_.variance_size == plan_.size;
    // `mend` reads the inputs again, so a gradient that replaces them waits in its buffer.
    const bool is_in_place = loss.grad && loss.grad.memory == loss.input.memory;
    const Tile tile{read(loss.input, first, count, input_buffer_),
                    targets_.read(first, count),
                    scales_.read(first, count),
                    loss.losses(first, loss_buffer_),
                    is_in_place ? grad_buffer_ : destination(loss.grad, first, grad_buffer_),
                    has_variance_each ? destination(plan_.grad_variance, first, term_buffer_) : term_buffer_,
                    count};
    const bool is_ordinary = plan_.is_log_variance ? with_log_variances(tile, variances_.read(first, count))
                             : plan_.variance_size == 1 ? with_one_variance(tile)
                                                        : with_variances(tile, variances_.read(first, count));
    // A slope that overflows shows in the variance's gradient, or without one in the sum of the losses.
    const bool needs_sum = !plan_.grad_variance || (loss.out && !loss.reduction.is_none);
    double sum = needs_sum ? sum_of(tile.losses, count) : 0;
    if (LOGLIK_UNLIKELY(!is_ordinary || !is_finite(sum))) mend(tile, first), sum = sum_of(tile.losses, count);

    tally_.loss.add(sum);
    is_in_place ? write_from(loss.grad, first, tile.grads, count)
                : commit(loss.grad, first, tile.grads, count);
    if (has_variance_each) commit(plan_.grad_variance, first, tile.terms, count);
    return tile.terms;
  }

 private:
  // It goes by reference, and is then copied: as an argument's copy it would wait for the last tile's stores.
  struct Tile {
    const T *inputs, *targets, *scales;
    T *losses, *grads, *terms;
    Index count;
  };

  // Notes whether every value is finite. The sum may overflow too, which costs only a second look.
  struct FiniteCheck {
    template <class Values>
    LOGLIK_INLINE Values operator()(Values values) {
      sum += merge(values, [](auto a, auto b) LOGLIK_LAMBDA { return a + b; });
      return values;
    }
    bool passed() const { return !any(~(abs(sum) < kInfinity<T>)); }

    V sum{};
  };

  // Each of these three returns false if `mend` has to look at the tile.
  LOGLIK_NOINLINE bool with_one_variance(const Tile& given) const {
    const Tile tile = given;
    const double variance = plan_.variance.first();
    const V v = splat(T(max(plan_.eps, variance))), half = splat(T(0.5));
    const V inverse = T(1) / v, base = fma(log(v), half, splat(T(plan_.constant)));
    FiniteCheck check;
    const auto element = [&](auto at) LOGLIK_LAMBDA {
      const auto difference = at.get(tile.inputs) - at.get(tile.targets), slope = difference * inverse;
      const auto scale = at.get(tile.scales);
      at.put(tile.losses, fma(difference * half, slope, base));
      at.put(tile.grads, slope * scale);
      return fnma(slope, slope, inverse) * half * scale;
    };
    if (plan_.grad_variance) {
      for_vectors<T>(tile.count, [&](auto at) LOGLIK_LAMBDA { at.put(tile.terms, check(element(at))); });
    } else {
      for_vectors<T, 2>(tile.count, [&](auto at) LOGLIK_LAMBDA { element(at); });
    }
    return variance >= 0 && !any(is_extreme(v)) && check.passed();
  }

  LOGLIK_NOINLINE bool with_variances(const Tile& given, const T* variances) const {
    const Tile tile = given;
    const V eps = splat(T(plan_.eps)), half = splat(T(0.5));
    const bool are_variances_ordinary = start_losses(given, variances);
    FiniteCheck check;
    for_vectors<T, 2>(tile.count, [&](auto at) LOGLIK_LAMBDA {
      at.prefetch(variances, kTile<T>), at.prefetch(tile.grads, kTile<T>), at.prefetch(tile.terms, kTile<T>);
      const auto inverse = T(1) / max(eps, at.or_else(at.get(variances), 1)), scale = at.get(tile.scales);
      const auto difference = at.get(tile.inputs) - at.get(tile.targets), slope = difference * inverse;
      at.put(tile.losses, fma(difference * half, slope, at.get(tile.losses)));
      at.put(tile.grads, slope * scale);
      at.put(tile.terms, check(fnma(slope, slope, inverse) * half * scale));
    });
    return are_variances_ordinary && check.passed();
  }

  LOGLIK_NOINLINE bool with_log_variances(const Tile& given, const T* logs) const {
    const Tile tile = given;
    const V half = splat(T(0.5)), constant = splat(T(plan_.constant));
    Extremes<T> extremes(0);
    FiniteCheck check;
    for_vectors<T, 2>(tile.count, [&](auto at) LOGLIK_LAMBDA {
      at.prefetch(logs, kTile<T>), at.prefetch(tile.inputs, kTile<T>), at.prefetch(tile.targets, kTile<T>);
      at.prefetch(tile.grads, kTile<T>), at.prefetch(tile.terms, kTile<T>);
      const auto s = at.get(logs), scale = at.get(tile.scales);
      const auto difference = at.get(tile.inputs) - at.get(tile.targets), slope = difference * exp(-s);
      const auto half_square = difference * half * slope;
      extremes.add(s);
      at.put(tile.losses, half_square + fma(s, half, constant));
      at.put(tile.grads, slope * scale);
      at.put(tile.terms, check((half - half_square) * scale));
    });
    return extremes.are_within(-kHugeLogVariance<T>, kHugeLogVariance<T>) && check.passed();
  }

  // Leaves the part of each loss that an ordinary variance alone gives. As a pass of its own, it has
  // registers enough for four vectors at once.
  LOGLIK_NOINLINE bool start_losses(const Tile& given, const T* variances) const {
    const Tile tile = given;
    const V eps = splat(T(plan_.eps)), constant = splat(T(plan_.constant)), half = splat(T(0.5));
    Extremes<T> extremes(1);
    for_vectors<T, 4>(tile.count, [&](auto at) LOGLIK_LAMBDA {
      at.prefetch(tile.inputs, 0), at.prefetch(tile.targets, 0);
      const auto variance = at.or_else(at.get(variances), 1);
      extremes.add(variance);
      at.put(tile.losses, fma(log_normal(max(eps, variance)), half, constant));
    });
    return extremes.are_within(eps[0] < kSmallestNormal<T> ? kSmallestNormal<T> : 0, kHugeVariance<T>) &&
           eps[0] <= kHugeVariance<T>;
  }

  LOGLIK_INLINE Mask<T> is_extreme(V variance) const {
    if (plan_.is_log_variance) return abs(variance) > kHugeLogVariance<T>;
    const V v = max(splat(T(plan_.eps)), variance);
    return (variance < T(0)) | (v < kSmallestNormal<T>) | (v > kHugeVariance<T>);
  }

  // Finds negative variances, and makes again each element in which a value may have left the range.
  LOGLIK_NOINLINE void mend(const Tile& tile, Index first) {
    const T* variances = variances_.read(first, tile.count);
    const T* sensitive = plan_.grad_variance ? tile.terms : tile.losses;
    for (Index start = 0; start < tile.count; start += kLanes<T>) {
      const PartVector<T> at{start, min<Index>(kLanes<T>, tile.count - start)};
      const Mask<T> is_doubtful = is_extreme(at.get(variances)) | ~(abs(at.get(sensitive)) < kInfinity<T>) |
                                  ~(abs(at.get(tile.losses)) < kInfinity<T>);
      if (!any(is_doubtful)) continue;
      for (Index i = start; i < start + at.count; i++) {
        if (!is_doubtful[i - start]) continue;
        const double variance = plan_.variance.tensor ? variances[i] : plan_.variance.number;
        if (variance < 0 && !plan_.is_log_variance) tally_.fault(variance_axes_.offset(first + i));
        const Results results =
            careful_element(plan_, tile.inputs[i], tile.targets[i], variance, tile.scales[i]);
        tile.losses[i] = T(results.loss), tile.grads[i] = T(results.grad);
        // With a variance of 0 both parts of the derivative are infinite.
        tile.terms[i] =
            plan_.is_log_variance || max(plan_.eps, variance) != 0 ? T(results.grad_variance) : kNaN<T>;
      }
    }
  }

  const GaussianNllLoss& plan_;
  const Axes& variance_axes_;
  Tally& tally_;
  Broadcast<T> targets_, variances_;
  Scales<T> scales_;
  alignas(kCacheLine) T input_buffer_[kTile<T>], loss_buffer_[kTile<T>], grad_buffer_[kTile<T>],
      term_buffer_[kTile<T>];
};

// With no elements, the variance is still checked and its gradient is 0.
Totals run_empty(const GaussianNllLoss& plan) {
  if (plan.grad_variance)
    __builtin_memset(plan.grad_variance.memory, 0, plan.variance_size * size_of(plan.grad_variance.dtype));
  for (Index i = 0; plan.variance.tensor && !plan.is_log_variance && i < plan.variance_size; i++) {
    if (read_number(plan.variance.tensor, i) < 0) return {0, 0, i};
  }
  return {0, 0, kNoFault};
}

template <class T>
void run_gaussian(Context& context, const GaussianNllLoss& plan) {
  Axes target_axes, variance_axes;
  for (int i = 0; i < plan.axis_count; i++) {
    target_axes.add(plan.axes[i].size, plan.axes[i].target_stride);
    variance_axes.add(plan.axes[i].size, plan.axes[i].variance_stride);
  }
  const auto new_worker = [&](Tally& tally) { return Worker<T>(plan, target_axes, variance_axes, tally); };
  const double nanoseconds = 0.8 * plan.size;
  Totals totals;
  if (plan.size == 0) {
    totals = run_empty(plan);
  } else if (plan.grad_variance && plan.variance_size < plan.size) {
    const BroadcastFold<T> fold(context, variance_axes, nanoseconds);
    double* partials = context.workspace<double>(fold.workspace_size());
    if (!partials) return;
    totals = fold.run(context, plan.grad_variance, partials, new_worker);
  } else {
    const Schedule schedule = context.schedule(divide_up(plan.size, kTile<T>), nanoseconds);
    totals = tally_ranges(context, schedule, [&](Index begin, Index end, int, Tally& tally) {
      Worker<T> worker = new_worker(tally);
      for (Index tile = begin; tile < end; tile++)
        worker.terms(tile * kTile<T>, min(kTile<T>, plan.size - tile * kTile<T>));
    });
  }
  if (totals.fault != kNoFault)
    return context.fault(totals.fault, read_number(plan.variance.tensor, totals.fault));
  plan.loss.finish(totals.loss, plan.size);
  plan.loss.clear_if_zero_divisor(plan.grad_variance, plan.variance_size);
}

}  // namespace

// @kernels GaussianNllLoss: gaussian_nll_loss
void gaussian_nll_loss(Context& context, const GaussianNllLoss& plan) {
  with_compute_type(plan.loss.input.dtype, [&](auto zero) { run_gaussian<decltype(zero)>(context, plan); });
}

}  // namespace loglik::LOGLIK_ISA
