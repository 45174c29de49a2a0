// Solving with Lᴴ is solving with a lower triangle, once rows and columns are taken in reverse.
#include "../common/loop.h"
#include "blocked.h"
#include "lane-steps.h"
#include "matrix.h"

namespace loglik::LOGLIK_ISA {

// @arguments
struct CholeskySolve {
  MatrixBatch matrices;
  bool has_forward, has_adjoint;
  void* rhs;
};

namespace {

struct SolvePlan : MatrixBatch {
  template <class F>
  View<typename F::Scalar> rhs_of(Index matrix) const {
    return {static_cast<typename F::Scalar*>(rhs) + matrix * n * columns, columns};
  }

  double multiply_adds() const { return double(n) * n * columns * (has_forward + has_adjoint) / 2; }

  bool has_forward, has_adjoint;
  void* rhs;
};

template <class F>
void solve_lanes(Context& context, const SolvePlan& plan) {
  const Index n = plan.n, columns = plan.columns, factor_size = LaneMatrix<F>::size(n, n);
  const Index size = factor_size + LaneMatrix<F>::size(n, columns);
  plan.for_lanes<F>(context, plan.multiply_adds(), size, [&](Index first, Index count, auto* packs) {
    const LaneMatrix<F> factor(packs, n, n), x(packs + factor_size, n, columns);
    factor.load(plan.input, first, count, plan.triangle());
    const auto l = plan.as_lower(factor.view);
    const auto places = invert_diagonal(l, n);
    if (columns == 0) return places;
    x.load(plan.rhs, first, count);
    if (plan.is_upper) factor.conjugate();
    if (plan.has_forward) LaneSteps<F>::substitute(l, x.view, n, columns);
    if (plan.has_adjoint) {
      factor.conjugate();
      LaneSteps<F>::substitute_transposed(l, x.view, n, columns);
    }
    x.store(plan.out, first, count);
    return places;
  });
}

template <class T>
LOGLIK_INLINE T dot(const T* a, const T* b, Index count) {
  Vec<T> sums[4] = {};
  Index i = 0;
  for (; i + 4 * kLanes<T> <= count; i += 4 * kLanes<T>) {
    LOGLIK_UNROLL
    for (int s = 0; s < 4; s++)
      sums[s] = fma(load(a + i + s * kLanes<T>), load(b + i + s * kLanes<T>), sums[s]);
  }
  for_vectors<T>(count - i,
                 [&](auto at) LOGLIK_LAMBDA { sums[0] = fma(at.get(a + i), at.get(b + i), sums[0]); });
  return sum_lanes((sums[0] + sums[1]) + (sums[2] + sums[3]));
}

// One real column, along the factor's stored rows: with so little arithmetic, packing would be most of the
// cost.
template <class T>
LOGLIK_NOINLINE void substitute_column(const T* factor, T* x, Index n, bool is_upper, bool is_adjoint) {
  for (Index step = 0; step < n; step++) {
    const Index i = is_adjoint ? n - 1 - step : step;
    const Index begin = is_upper ? i + 1 : 0, count = is_upper ? n - begin : i;
    const T* row = factor + i * n;
    if (is_upper == is_adjoint) {
      x[i] = (x[i] - dot(row + begin, x + begin, count)) / row[i];
    } else {
      const Vec<T> solved = splat(x[i] /= row[i]);
      for_vectors<T>(count, [&](auto at) LOGLIK_LAMBDA {
        at.put(x + begin, fnma(at.get(row + begin), solved, at.get(x + begin)));
      });
    }
  }
}

template <class F, class T = typename F::Real>
void solve_columns(Context& context, const SolvePlan& plan) {
  const Index n = plan.n, columns = plan.columns;
  plan.for_matrices<F>(context, 0, double(n) * sizeof(T), [&](Index matrix, char* workspace, int) {
    const T* factor = static_cast<const T*>(plan.input) + matrix * n * n;
    for (Index i = 0; i < n; i++) {
      if (!is_invertible(typename F::Pack{{splat(factor[i * n + i])}})[0]) return i + 1;
    }
    T* x = reinterpret_cast<T*>(workspace);
    for (Index c = 0; c < columns; c++) {
      for (Index i = 0; i < n; i++) x[i] = plan.rhs_of<F>(matrix)(i, c).part[0];
      if (plan.has_forward) substitute_column(factor, x, n, plan.is_upper, false);
      if (plan.has_adjoint) substitute_column(factor, x, n, plan.is_upper, true);
      for (Index i = 0; i < n; i++) plan.out_of<F>(matrix)(i, c) = {{x[i]}};
    }
    return Index(0);
  });
}

template <class F>
void solve_panels(Context& context, const SolvePlan& plan) {
  using P = Panels<F>;
  const Index n = plan.n, count = P::count_for(plan.columns), block = P::block(context);
  const int most_workers =
      context.workers_for(plan.multiply_adds() * F::kNanoseconds + 1.0 * n * plan.columns, count);
  // A worker's panels: more of them when they are short, and fewer when the workers would otherwise idle.
  const Index group = max<Index>(1, min(block * divide_up(block * P::kWidth, 4 * n),
                                        count / (plan.batch < most_workers ? 2 * most_workers : 1)));
  const double factor_bytes = PackedFactor<F>::bytes(n), group_bytes = P::bytes(n, group * P::kWidth);
  plan.for_matrices<F>(
      context, plan.multiply_adds(), factor_bytes + group_bytes,
      [&](Index matrix, char* workspace, int workers) {
        const PackedFactor<F> factor(workspace, n);
        const auto solve = [&](View<typename F::Scalar> from, View<typename F::Scalar> to) {
          context.for_tasks(divide_up(count, group), workers, [&](Index task, int worker) {
            const Index left = task * group * P::kWidth;
            const P x(workspace + size_t(factor_bytes + group_bytes * worker), n,
                      min(group * P::kWidth, plan.columns - left));
            x.pack(from.from(0, left));
            factor.solve(x, {0, x.count()}, block);
            x.unpack(to.from(0, left));
          });
        };
        const auto stored = plan.input_of<F>(matrix), u = plan.is_upper ? stored : stored.adjoint();
        const auto rhs = plan.rhs_of<F>(matrix), out = plan.out_of<F>(matrix);
        if (plan.has_forward) {
          if (const Index place = factor.load(context, u, workers)) return place;
          solve(rhs, out);
        }
        if (plan.has_adjoint) {
          // The reversed factor would give the last failure, not the first.
          if (factor.load(context, u.adjoint().upside_down(n).mirrored(n), workers))
            return factor.load(context, u, workers);
          solve((plan.has_forward ? out : rhs).upside_down(n), out.upside_down(n));
        }
        return Index(0);
      },
      group_bytes);
}

}  // namespace

// @kernels CholeskySolve: cholesky_solve
void cholesky_solve(Context& context, const CholeskySolve& given) {
  const SolvePlan plan{given.matrices, given.has_forward, given.has_adjoint, given.rhs};
  with_field(plan.dtype, [&](auto field) {
    using F = decltype(field);
    if (suits_lanes<F>(context, plan.batch, max(plan.n, plan.columns + plan.columns / 3)))
      return solve_lanes<F>(context, plan);
    if constexpr (!F::kIsComplex) {
      if (plan.columns <= context.tuning().thin_columns) return solve_columns<F>(context, plan);
    }
    solve_panels<F>(context, plan);
  });
}

}  // namespace loglik::LOGLIK_ISA
