// The whole multivariate Gaussian loss for small covariances with one vector each, a covariance to a lane.
#include "../common/math.h"
#include "../losses/loss.h"
#include "lane-steps.h"

namespace loglik::LOGLIK_ISA {

// @arguments
struct MultivariateLanes {
  // Its input is the covariances, and its output their gradient, with no columns if that is not wanted.
  MatrixBatch matrices;
  Reduction reduction;
  void *input, *target;
  double jitter, constant;
  // `terms` takes each vector's loss, and is `loss` itself with no reduction. A backward has neither.
  void *loss, *terms, *grad;
};

namespace {

template <class F, class T = typename F::Real, class Pack = typename F::Pack>
Vec<T> run_group(const MultivariateLanes& plan, Index first, Index count, Pack* packs) {
  const MatrixBatch& matrices = plan.matrices;
  const Index n = matrices.n, size = LaneMatrix<F>::size(1, n);
  const LaneMatrix<F> residual(packs, 1, n), target(packs + size, 1, n), matrix(packs + 2 * size, n, n);
  residual.load(plan.input, first, count), target.load(plan.target, first, count);
  matrix.load(matrices.input, first, count, Triangle::kLower);
  const View<Pack> l = matrix.view, x = residual.view.transposed();
  const Vec<T> places = LaneSteps<F>::factor(l, n, T(plan.jitter), {matrices, first, 1});

  // The target's memory keeps the diagonal.
  Pack* const diagonal = target.view.data;
  for (Index i = 0; i < n; i++) {
    x(i, 0) = x(i, 0) - target.view(0, i);
    l(i, i) = reciprocal(diagonal[i] = l(i, i));
  }
  LaneSteps<F>::substitute(l, x, n, 1);
  if (plan.terms) {
    Vec<T> cost = splat(T(plan.constant));
    for (Index i = 0; i < n; i++)
      cost += fma(x(i, 0).part[0] * T(0.5), x(i, 0).part[0], log(diagonal[i].part[0]));
    store_up_to(static_cast<T*>(plan.terms) + first, unless_failed(places, cost), count);
  }
  if (!plan.grad) return places;

  LaneSteps<F>::substitute_transposed(l, x, n, 1);
  for (Index i = 0; i < n; i++) l(i, i) = diagonal[i];
  LaneSteps<F>::invert(l, n, {});
  Scales<T> scales(plan.reduction);
  const Vec<T> scale = load_up_to(scales.read(first, count), count);
  const bool is_zero = plan.reduction.has_zero_divisor();
  const auto scale_by = [&](Pack value, T factor) LOGLIK_LAMBDA {
    return Pack{{unless_failed(places, is_zero ? Vec<T>{} : value.part[0] * (scale * factor))}};
  };
  for_lower(n, [&](Index i, Index j)
                   LOGLIK_LAMBDA { l(i, j) = l(j, i) = scale_by(l(i, j) - x(i, 0) * x(j, 0), 0.5); });
  for (Index i = 0; i < n; i++) x(i, 0) = scale_by(x(i, 0), 1);
  residual.store(plan.grad, first, count), matrix.store(matrices.out, first, count);
  return places;
}

}  // namespace

// @kernels MultivariateLanes: multivariate_lanes
void multivariate_lanes(Context& context, const MultivariateLanes& plan) {
  with_compute_type(plan.matrices.dtype, [&](auto zero) {
    using T = decltype(zero);
    using F = Field<T, 1>;
    const Index n = plan.matrices.n, size = 2 * LaneMatrix<F>::size(1, n) + LaneMatrix<F>::size(n, n);
    bool has_failed = false;
    plan.matrices.for_lanes<F>(context, n * n * (n / (plan.grad ? 2.0 : 6.0) + 1) + 20.0 * n, size,
                               [&](Index first, Index count, auto* packs) {
                                 const Vec<T> places = run_group<F>(plan, first, count, packs);
                                 if (any(places != 0)) __atomic_store_n(&has_failed, true, __ATOMIC_RELAXED);
                                 return places;
                               });
    if (context.wanted_bytes() > 0 || !plan.loss || plan.reduction.is_none) return;
    const double sum = sum_of(static_cast<const T*>(plan.terms), plan.matrices.batch);
    *static_cast<T*>(plan.loss) = has_failed ? kNaN<T> : T(plan.reduction.reduce(sum));
  });
}

}  // namespace loglik::LOGLIK_ISA
