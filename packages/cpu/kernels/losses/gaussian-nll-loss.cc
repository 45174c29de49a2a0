#include "../common/math.h"
#include "broadcast.h"
#include "loss.h"

namespace loglik::LOGLIK_ISA {
namespace {

struct GaussianPlan : LossPlan {
  explicit GaussianPlan(Context& context)
      : LossPlan(context),
        size(context.count()),
        input(context.array(dtype)),
        target(context.array(dtype)),
        variance(context),
        variance_size(context.count()),
        eps(context.number()),
        constant(context.number()),
        grad_variance(context.array(variance.array.dtype)) {
    for (Index axes = context.count(); axes > 0; axes--) {
      const Index length = context.count();
      target_axes.add(length, context.count());
      variance_axes.add(length, context.count());
    }
  }

  Index size;
  Array input, target;
  NumberOrArray variance;
  Index variance_size;
  double eps, constant;
  Array grad_variance;
  Axes target_axes, variance_axes;
};

template <class T>
class Worker {
 public:
  using V = Vec<T>;

  Worker(const GaussianPlan& plan, Tally& tally)
      : plan_(plan),
        tally_(tally),
        targets_(plan.target, plan.target_axes),
        variances_(plan.variance.array, plan.variance_axes),
        scales_(plan.reduction) {}

  // Makes the losses and gradients of a tile, and returns its terms of the variance's gradient.
  T* terms(Index first, Index count) {
    const bool is_own_variance = plan_.variance_size == plan_.size;
    const T* inputs = read(plan_.input, first, count, input_buffer_);
    const T* targets = targets_.read(first, count);
    const T* scales = scales_.read(first, count);
    T* losses = plan_.losses(first, loss_buffer_);
    T* grads = destination(plan_.grad, first, input_buffer_);
    T* terms = is_own_variance ? destination(plan_.grad_variance, first, term_buffer_) : term_buffer_;
    const V eps = splat(T(plan_.eps)), constant = splat(T(plan_.constant)), half = splat(T(0.5));

    const auto element = [=](auto at, auto inverse, auto base) LOGLIK_LAMBDA {
      const auto difference = at.get(inputs) - at.get(targets), slope = difference * inverse,
                 scale = at.get(scales);
      at.put(losses, fma(difference * half, slope, base));
      at.put(grads, slope * scale);
      return fnma(slope, slope, inverse) * half * scale;
    };
    if (plan_.variance_size == 1) {
      const T variance = T(plan_.variance.first());
      if (variance < 0) tally_.fault(0);
      const V v = max(eps, splat(variance)), inverse = T(1) / v, base = fma(log(v), half, constant);
      if (plan_.grad_variance) {
        for_vectors<T>(count, [&](auto at) LOGLIK_LAMBDA { at.put(terms, element(at, inverse, base)); });
      } else {
        for_vectors<T>(count, [&](auto at) LOGLIK_LAMBDA { element(at, inverse, base); });
      }
    } else {
      const T* variances = variances_.read(first, count);
      const bool may_be_negative = start_losses(losses, variances, count, inputs, targets);
      for_vectors<T, 2>(count, [&](auto at) LOGLIK_LAMBDA {
        at.prefetch(variances, kTile<T>);
        at.put(terms, element(at, T(1) / max(eps, at.or_else(at.get(variances), 1)), at.get(losses)));
      });
      for (Index i = 0; LOGLIK_UNLIKELY(may_be_negative) && i < count; i++) {
        if (variances[i] < 0) tally_.fault(plan_.variance_axes.offset(first + i));
      }
    }

    plan_.add_losses(tally_, losses, count);
    commit(plan_.grad, first, grads, count);
    if (is_own_variance) commit(plan_.grad_variance, first, terms, count);
    return terms;
  }

 private:
  // Leaves the part of each loss that the variance alone gives, and returns whether a variance may be
  // negative. With no call for unusual values in it, the loop keeps its constants in registers.
  LOGLIK_NOINLINE bool start_losses(T* losses, const T* variances, Index count, const T* inputs,
                                    const T* targets) const {
    const V eps = splat(T(plan_.eps)), constant = splat(T(plan_.constant)), half = splat(T(0.5));
    Mask<T> is_usual = ~Mask<T>{};
    for_vectors<T, 4>(count, [&](auto at) LOGLIK_LAMBDA {
      at.prefetch(inputs, 0), at.prefetch(targets, 0);
      const auto variance = at.or_else(at.get(variances), 1);
      is_usual &= merge(is_normal(variance), [](auto a, auto b) LOGLIK_LAMBDA { return a & b; });
      at.put(losses, fma(log_normal(max(eps, variance)), half, constant));
    });
    if (!any(~is_usual) && eps[0] < kInfinity<T>) return false;
    for_vectors<T>(count, [&](auto at) LOGLIK_LAMBDA {
      at.put(losses, fma(log(max(eps, at.get(variances))), half, constant));
    });
    return true;
  }

  const GaussianPlan& plan_;
  Tally& tally_;
  Broadcast<T> targets_, variances_;
  Scales<T> scales_;
  alignas(kCacheLine) T input_buffer_[kTile<T>], loss_buffer_[kTile<T>], term_buffer_[kTile<T>];
};

// With no elements, the variance is still checked and its gradient is 0.
Totals run_empty(const GaussianPlan& plan) {
  if (plan.grad_variance)
    __builtin_memset(plan.grad_variance.data, 0, plan.variance_size * size_of(plan.grad_variance.dtype));
  for (Index i = 0; plan.variance.array && i < plan.variance_size; i++) {
    if (read_number(plan.variance.array, i) < 0) return {0, 0, i};
  }
  return {0, 0, kNoFault};
}

template <class T>
void run_gaussian(Context& context, GaussianPlan& plan) {
  plan.reduction.set_total_weight(plan.size);
  const double nanoseconds = 0.8 * plan.size;
  Totals totals;
  if (plan.size == 0) {
    totals = run_empty(plan);
  } else if (plan.grad_variance && plan.variance_size < plan.size) {
    const BroadcastFold<T> fold(context, plan.variance_axes, nanoseconds);
    double* partials = context.workspace<double>(fold.workspace_size());
    if (!partials) return;
    totals =
        fold.run(context, plan.grad_variance, partials, [&](Tally& tally) { return Worker<T>(plan, tally); });
  } else {
    const Schedule schedule = context.schedule(divide_up(plan.size, kTile<T>), nanoseconds);
    totals = tally_ranges(context, schedule, [&](Index begin, Index end, int, Tally& tally) {
      Worker<T> worker(plan, tally);
      for (Index tile = begin; tile < end; tile++)
        worker.terms(tile * kTile<T>, min(kTile<T>, plan.size - tile * kTile<T>));
    });
  }
  if (totals.fault != kNoFault)
    return context.fault(totals.fault, read_number(plan.variance.array, totals.fault));
  plan.finish<T>(totals.loss, plan.size);
  plan.clear_if_void(plan.grad_variance, plan.variance_size);
}

}  // namespace

void gaussian_nll_loss(Context& context) {
  GaussianPlan plan(context);
  with_compute_type(plan.dtype, [&](auto zero) { run_gaussian<decltype(zero)>(context, plan); });
}

}  // namespace loglik::LOGLIK_ISA
