// The backwards of the Cholesky ops for real matrices in lanes, which core otherwise composes from several
// passes over memory.
#include "lane-steps.h"

namespace loglik::LOGLIK_ISA {

// Its input is the factors, and its output is square.
// @arguments
struct FactorGradient {
  MatrixBatch matrices;
  void* grad_output;
};

// The right-hand sides and their two gradients are `[n, columns]`.
// @arguments
struct SolveGradients {
  FactorGradient gradient;
  Index columns;
  void *rhs, *grad_rhs;
};

namespace {

// Calls body(factor, first, count, packs) for each group, where `packs` has room for `operands` of
// `[n, columns]`. It returns the places of failure.
template <class Body>
void for_factors(Context& context, const MatrixBatch& plan, Index operands, Index columns, Body body) {
  with_compute_type(plan.dtype, [&](auto zero) {
    using F = Field<decltype(zero), 1>;
    const Index n = plan.n, factor_size = LaneMatrix<F>::size(n, n);
    const Index size = factor_size + operands * LaneMatrix<F>::size(n, columns);
    plan.for_lanes<F>(context, 1.5 * operands * n * n * columns, size,
                      [&](Index first, Index count, auto* packs) {
                        const LaneMatrix<F> factor(packs, n, n);
                        factor.load(plan.input, first, count, plan.triangle());
                        return body(factor, first, count, packs + factor_size);
                      });
  });
}

// L⁻ᵀSL⁻¹, where S is half the lower triangle of LᵀG, mirrored.
template <class F, class Pack = typename F::Pack, class T = typename F::Real>
Vec<T> undo_factor(const FactorGradient& plan, const LaneMatrix<F>& factor, Index first, Index count,
                   Pack* packs) {
  const MatrixBatch& matrices = plan.matrices;
  const Index n = matrices.n;
  const LaneMatrix<F> work(packs, n, n);
  work.load(plan.grad_output, first, count, matrices.triangle());
  const View<Pack> l = matrices.as_lower(factor.view), x = matrices.as_lower(work.view);
  const GroupLookahead<F> ahead(matrices, first, 1);
  for (Index i = 0; i < n; i++) {
    ahead.fetch(i);
    for_products<false>(&l(i, i), l.row_stride, x.from(i, 0), i + 1, n - i,
                        [&](Index j, Pack sum)
                            LOGLIK_LAMBDA { x(i, j) = x(j, i) = scaled(sum, splat(T(0.5))); });
  }
  const Vec<T> places = invert_diagonal(l, n);
  LaneSteps<F>::substitute_transposed(l, x, n, n);
  LaneSteps<F>::substitute_transposed(l, x.transposed(), n, n);
  for_lower(n, [&](Index i, Index j) LOGLIK_LAMBDA {
    x(i, j) = x(j, i) = scaled(x(i, j), splat(T(0.5))) + scaled(x(j, i), splat(T(0.5)));
  });
  work.store(matrices.out, first, count);
  return places;
}

// The lower triangle of -A⁻¹(G + Gᵀ)L⁻ᵀ.
template <class F, class Pack = typename F::Pack, class T = typename F::Real>
Vec<T> undo_inverse(const FactorGradient& plan, const LaneMatrix<F>& factor, Index first, Index count,
                    Pack* packs) {
  const MatrixBatch& matrices = plan.matrices;
  const Index n = matrices.n;
  const LaneMatrix<F> work(packs, n, n);
  work.load(plan.grad_output, first, count);
  const View<Pack> l = matrices.as_lower(factor.view), x = matrices.as_lower(work.view);
  for_lower(n, [&](Index i, Index j) LOGLIK_LAMBDA { x(i, j) = x(j, i) = Pack{} - (x(i, j) + x(j, i)); });
  const Vec<T> places = invert_diagonal(l, n);
  LaneSteps<F>::substitute(l, x.transposed(), n, n);
  LaneSteps<F>::substitute(l, x, n, n);
  LaneSteps<F>::substitute_transposed(l, x, n, n);
  for_lower(n, [&](Index i, Index j) LOGLIK_LAMBDA {
    if (j < i) x(j, i) = {};
  });
  work.store(matrices.out, first, count);
  return places;
}

// With Y = L⁻¹B and Z = L⁻¹G, B's gradient is L⁻ᵀZ, and L's the lower triangle of -(L⁻ᵀZ · Yᵀ + L⁻ᵀY · Zᵀ).
template <class F, class Pack = typename F::Pack, class T = typename F::Real>
Vec<T> undo_solve(const SolveGradients& plan, const LaneMatrix<F>& factor, Index first, Index count,
                  Pack* packs) {
  const MatrixBatch& matrices = plan.gradient.matrices;
  const Index n = matrices.n, columns = plan.columns, size = LaneMatrix<F>::size(n, columns);
  const LaneMatrix<F> y(packs, n, columns), z(packs + size, n, columns);
  const LaneMatrix<F> solved_y(packs + 2 * size, n, columns), solved_z(packs + 3 * size, n, columns);
  const View<Pack> l = matrices.as_lower(factor.view);
  const Vec<T> places = invert_diagonal(l, n);
  const auto solve = [&](void* from, const LaneMatrix<F>& half, const LaneMatrix<F>& whole) {
    half.load(from, first, count);
    LaneSteps<F>::substitute(l, half.view, n, columns);
    for (Index i = 0; i < n * half.view.row_stride; i++)
      whole.view.data[i] = {{unless_failed(places, half.view.data[i].part[0])}};
    LaneSteps<F>::substitute_transposed(l, whole.view, n, columns);
  };
  solve(plan.rhs, y, solved_y), solve(plan.gradient.grad_output, z, solved_z);
  solved_z.store(plan.grad_rhs, first, count);

  const GroupLookahead<F> ahead(matrices, first, 1);
  for (Index i = 0; i < n; i++) {
    ahead.fetch(i);
    for_products<false>(&solved_z.view(i, 0), 1, y.view.transposed(), i + 1, columns,
                        [&](Index j, Pack sum) LOGLIK_LAMBDA { l(j, i) = {}, l(i, j) = Pack{} - sum; });
    for_products<false>(&solved_y.view(i, 0), 1, z.view.transposed(), i + 1, columns,
                        [&](Index j, Pack sum) LOGLIK_LAMBDA { l(i, j) = l(i, j) - sum; });
  }
  factor.store(matrices.out, first, count);
  return places;
}

}  // namespace

// @kernels SolveGradients: cholesky_solve_backward
void cholesky_solve_backward(Context& context, const SolveGradients& plan) {
  for_factors(context, plan.gradient.matrices, 4, plan.columns,
              [&](auto... group) { return undo_solve(plan, group...); });
}

// @kernels FactorGradient: cholesky_backward cholesky_inverse_backward
void cholesky_backward(Context& context, const FactorGradient& plan) {
  for_factors(context, plan.matrices, 1, plan.matrices.n,
              [&](auto... group) { return undo_factor(plan, group...); });
}
void cholesky_inverse_backward(Context& context, const FactorGradient& plan) {
  for_factors(context, plan.matrices, 1, plan.matrices.n,
              [&](auto... group) { return undo_inverse(plan, group...); });
}

}  // namespace loglik::LOGLIK_ISA
