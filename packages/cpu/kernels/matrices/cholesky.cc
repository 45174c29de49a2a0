#include "blocked.h"
#include "lane-steps.h"
#include "tiny.h"

namespace loglik::LOGLIK_ISA {
namespace {

template <class T>
struct TinyFactor {
  static constexpr bool kIsSymmetric = false;

  template <int kOrder>
  LOGLIK_INLINE Vec<T> apply(Vec<T> (&l)[kOrder][kOrder]) const {
    Vec<T> places{}, inverses[kOrder];
    for_triangle<kOrder>([&](int i, int j) LOGLIK_LAMBDA {
      Vec<T> rest = i == j ? l[i][j] + jitter : l[i][j];
      for_range<kOrder>(0, j, [&](int k) LOGLIK_LAMBDA { rest = fnma(l[i][k], l[j][k], rest); });
      if (i != j) return l[j][i] = Vec<T>{}, void(l[i][j] = rest * inverses[j]);
      note_bad_pivots(places, rest, j + 1);
      l[j][j] = sqrt(rest), inverses[j] = T(1) / l[j][j];
    });
    return places;
  }

  T jitter;
};

template <class F>
void run_cholesky(Context& context, const MatrixBatch& plan, typename F::Real jitter) {
  using T = typename F::Real;
  using P = Panels<F>;
  const Index n = plan.n;
  const double multiply_adds = double(n) * n * n / 6;
  if (suits_lanes<F>(context, plan.batch, n)) {
    if (run_tiny<F>(context, plan, TinyFactor<T>{jitter})) return;
    return plan.for_lanes<F>(
        context, multiply_adds, LaneMatrix<F>::size(n, n), [&](Index first, Index count, auto* packs) {
          const LaneMatrix<F> matrix(packs, n, n);
          matrix.load(plan.input, first, count, plan.triangle());
          const Vec<T> places = LaneSteps<F>::factor(plan.as_lower(matrix.view), n, jitter, {plan, first, 1});
          matrix.store(plan.out, first, count);
          return places;
        });
  }
  plan.for_matrices<F>(
      context, multiply_adds, PackedFactor<F>::bytes(n), [&](Index matrix, char* workspace, int workers) {
        const PackedFactor<F> factor(workspace, n);
        const auto stored = plan.out_of<F>(matrix), from = plan.as_upper(plan.input_of<F>(matrix)),
                   to = plan.as_upper(stored);
        factor.u.for_strips(context, from, workers,
                            [&](auto squares, auto panels) { factor.u.pack(from, squares, panels); });
        if (const Index place = factor.factor(context, jitter, workers)) return place;
        factor.u.for_strips(context, to, workers, [&](auto squares, auto panels) {
          factor.u.unpack(to, squares, panels);
          const Index top = (plan.is_upper ? squares : panels).begin * P::kWidth;
          for (Index row = top; row < min(n, top + P::kWidth); row++) {
            const Index begin = plan.is_upper ? 0 : row + 1, end = plan.is_upper ? row : n;
            fill(reinterpret_cast<T*>(&stored(row, begin)), (end - begin) * F::kParts, T(0));
          }
        });
        return Index(0);
      });
}

}  // namespace

// @arguments
struct Cholesky {
  MatrixBatch matrices;
  double jitter;
};

// @kernels Cholesky: cholesky
void cholesky(Context& context, const Cholesky& plan) {
  with_field(plan.matrices.dtype,
             [&](auto field) { run_cholesky<decltype(field)>(context, plan.matrices, plan.jitter); });
}

}  // namespace loglik::LOGLIK_ISA
