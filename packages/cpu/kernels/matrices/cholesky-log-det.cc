#include "../common/math.h"
#include "matrix.h"

namespace loglik::LOGLIK_ISA {

// @arguments
struct CholeskyLogDet {
  Dtype dtype;
  Index batch, n;
  int32_t* info;
  const void* factor;
  void* out;
};

namespace {

// ln |a|, for a complex number whose square may be out of range.
template <class V, int kParts>
V log_magnitude(Number<V, kParts> a) {
  const V first = abs(a.part[0]), last = abs(a.part[kParts - 1]);
  if constexpr (kParts == 1) return log(first);
  const V larger = max(first, last), ratio = min(first, last) / larger;
  return log(larger) + log1p_nonnegative(ratio * ratio) * LaneOf<V>(0.5);
}

// A matrix to a lane.
template <class F, class T = typename F::Real>
void log_determinants(const CholeskyLogDet& plan, Index first, Index count, Tally& tally) {
  const Index n = plan.n;
  const auto* factors = static_cast<const typename F::Scalar*>(plan.factor) + first * n * n;
  Sum<Vec<T>> sum{};
  int32_t places[F::kWidth] = {};
  for (Index i = 0; i < n; i++) {
    typename F::Pack entries;
    for (int part = 0; part < F::kParts; part++) {
      entries.part[part] = from_lanes<T>([&](int lane) LOGLIK_LAMBDA {
        return factors[min<Index>(lane, count - 1) * n * n + i * (n + 1)].part[part];
      });
    }
    const auto has_failed = ~is_invertible(entries);
    for (Index lane = 0, end = any(has_failed) ? count : 0; lane < end; lane++) {
      if (has_failed[lane] && !places[lane]) places[lane] = int32_t(i + 1);
    }
    sum.add(log_magnitude(entries));
  }
  T* out = static_cast<T*>(plan.out) + first;
  store_up_to(out, sum.value() * T(2), count);
  for (Index lane = 0; lane < count; lane++) {
    if (plan.info) plan.info[first + lane] = places[lane];
    if (places[lane]) out[lane] = kNaN<T>, tally.fault((first + lane) * n + places[lane] - 1);
  }
}

}  // namespace

// @kernels CholeskyLogDet: cholesky_log_det
void cholesky_log_det(Context& context, const CholeskyLogDet& plan) {
  with_field(plan.dtype, [&](auto field) {
    using F = decltype(field);
    const Schedule schedule = context.schedule(divide_up(plan.batch, F::kWidth), 3.0 * plan.batch * plan.n);
    const Totals totals = tally_ranges(context, schedule, [&](Index begin, Index end, int, Tally& tally) {
      for (Index first = begin * F::kWidth; first < end * F::kWidth; first += F::kWidth)
        log_determinants<F>(plan, first, min(F::kWidth, plan.batch - first), tally);
    });
    if (totals.fault != kNoFault) context.fault(totals.fault / plan.n, totals.fault % plan.n + 1);
  });
}

}  // namespace loglik::LOGLIK_ISA
