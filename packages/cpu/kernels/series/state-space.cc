#include "state-space.h"

#include "wide-matrices.h"

namespace loglik::LOGLIK_ISA {
namespace {

bool run_passes(Context& context, const StateSpace& plan) {
  const double order = context.tuning().lane_order, size = max(plan.states, plan.width);
  if (plan.states <= min(double(kMostSmallStates), order) && plan.width <= kMostSmallWidth)
    return run_small_series(context, plan);
  // A vector of series costs as much as size / 3 single ones, which would keep more threads busy.
  if (kHasLaneSeries && 3 * size <= order && plan.count * order >= 160 * size)
    return run_lane_series(context, plan);
  return run_series<WideAlgebra>(context, plan);
}

void put(const StateSpace& plan, void* to, Index at, double value) {
  write_number({Typed{static_cast<char*>(to), plan.dtype}.at(at), plan.dtype}, value);
}

// The filter has written its steps before it knows of a failure.
void spoil_estimates(const StateSpace& plan, Index series) {
  const auto spoil = [&](void* to, Index size) {
    for (Index i = 0; i < plan.steps * size; i++) put(plan, to, series * plan.steps * size + i, kNaN<double>);
  };
  const StateEstimates& out = plan.estimates;
  spoil(out.mean, plan.states), spoil(out.covariance, plan.states * plan.states);
  spoil(out.forecast_mean, plan.width), spoil(out.forecast_covariance, plan.width * plan.width);
}

}  // namespace

// @kernels StateSpace: state_space
void state_space(Context& context, const StateSpace& plan) {
  if (!run_passes(context, plan)) return;
  Sum<double> total{};
  bool has_failed = false;
  for (Index series = 0; series < plan.count; series++) {
    const double cost = plan.outcomes[2 * series], failure = plan.outcomes[2 * series + 1];
    total.add(cost);
    if (plan.loss && plan.reduction.is_none) put(plan, plan.loss, series, cost);
    if (plan.info) plan.info[series] = int32_t(__builtin_fabs(failure));
    if (failure == 0) continue;
    if (!has_failed) context.fault(series, failure);
    has_failed = true;
    if (plan.task == SeriesTask::kFilter) spoil_estimates(plan, series);
  }
  if (plan.loss && !plan.reduction.is_none)
    put(plan, plan.loss, 0, has_failed ? kNaN<double> : plan.reduction.reduce(total.value()));
}

}  // namespace loglik::LOGLIK_ISA
