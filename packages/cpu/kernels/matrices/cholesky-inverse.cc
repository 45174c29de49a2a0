// A⁻¹ = WᴴW with W = L⁻¹, in n³ / 3 multiply-adds: both steps skip the zeros of W.
#include "blocked.h"
#include "lane-steps.h"
#include "tiny.h"

namespace loglik::LOGLIK_ISA {
namespace {

struct TinyInverse {
  static constexpr bool kIsSymmetric = true;

  template <class V, int kOrder>
  static LOGLIK_INLINE V apply(V (&l)[kOrder][kOrder]) {
    V places{}, w[kOrder][kOrder];
    for_range<kOrder>(0, kOrder, [&](int i) LOGLIK_LAMBDA {
      note_failures(places, is_invertible(Number<V, 1>{{l[i][i]}}), i + 1);
      w[i][i] = LaneOf<V>(1) / l[i][i];
    });
    // Σ term(k) for k from `begin` up to `end`, where term adds to the sum that it is given.
    const auto total = [](int begin, int end, auto term) LOGLIK_LAMBDA {
      V sum{};
      for_range<kOrder>(begin, end, [&](int k) LOGLIK_LAMBDA { sum = term(k, sum); });
      return sum;
    };
    for_triangle<kOrder>([&](int i, int j) LOGLIK_LAMBDA {
      if (i == j) return;
      w[i][j] =
          total(j, i, [&](int k, V sum) LOGLIK_LAMBDA { return fnma(l[i][k], w[k][j], sum); }) * w[i][i];
    });
    for_triangle<kOrder>([&](int i, int j) LOGLIK_LAMBDA {
      l[i][j] = total(i, kOrder, [&](int k, V sum) LOGLIK_LAMBDA { return fma(w[k][i], w[k][j], sum); });
      l[j][i] = l[i][j];
    });
    return places;
  }
};

// Makes one block of WᴴW, on or below the diagonal, and writes it to both triangles.
template <class F, class Range>
void write_product(const Panels<F>& w, const View<typename F::Scalar>& to, Range squares, Range panels,
                   Index block, char* memory) {
  constexpr Index kWidth = Panels<F>::kWidth;
  const Index top = squares.begin * kWidth, left = panels.begin * kWidth;
  const bool is_diagonal = top == left;
  const Panels<F> sums = PanelProduct<F>::gram_block(w, squares, panels, block, memory);
  // A real square on the diagonal is symmetric as it is; a complex one rounds its two halves differently.
  for (Index panel = 0; F::kIsComplex && is_diagonal && panel < sums.count(); panel++) {
    auto* square = sums.at(panel * kWidth, panel);
    for (Index r = 0; r < sums.rows_in(panel); r++) {
      for (Index c = 0; c < r; c++) square[c].set(r, conj(square[r].get(c)));
      square[r].set(r, {{square[r].get(r).part[0]}});
    }
  }
  sums.unpack(to.from(top, left));
  sums.unpack(to.adjoint().from(top, left));
}

template <class F>
void run_inverse(Context& context, const MatrixBatch& plan) {
  using P = Panels<F>;
  using Range = typename P::Range;
  const Index n = plan.n;
  const double multiply_adds = double(n) * n * n / 3;
  if (suits_lanes<F>(context, plan.batch, n)) {
    if (run_tiny<F>(context, plan, TinyInverse{})) return;
    return plan.for_lanes<F>(
        context, multiply_adds, LaneMatrix<F>::size(n, n), [&](Index first, Index count, auto* packs) {
          const LaneMatrix<F> matrix(packs, n, n);
          matrix.load(plan.input, first, count, plan.triangle());
          const auto places = LaneSteps<F>::invert(plan.as_lower(matrix.view), n, {plan, first, 2});
          matrix.store(plan.out, first, count);
          return places;
        });
  }

  const Index count = P::count_for(n), block = min(count, P::block(context)),
              blocks = divide_up(count, block);
  // Once W is made, the factor's memory holds the workers' blocks of the product.
  const double block_bytes = P::bytes(block * P::kWidth, block * P::kWidth);
  const double factor_bytes = max(PackedFactor<F>::bytes(n), block_bytes);
  const double bytes = factor_bytes + P::bytes(n, n, Triangle::kLower);
  plan.for_matrices<F>(context, multiply_adds, bytes, [&](Index matrix, char* workspace, int workers) {
    const P w(workspace, n, n, Triangle::kLower);
    const PackedFactor<F> factor(w.end(), n);
    if (const Index place = factor.load(context, plan.as_upper(plan.input_of<F>(matrix)), workers))
      return place;
    factor.invert(context, w, workers);

    const auto to = plan.as_upper(plan.out_of<F>(matrix));
    const auto range = [&](Index i) { return Range{i * block, min(count, (i + 1) * block)}; };
    context.for_tasks(
        blocks * blocks, int(min<double>(workers, factor_bytes / block_bytes)), [&](Index task, int worker) {
          const Index row = task / blocks, column = task % blocks;
          if (column <= row)
            write_product(w, to, range(row), range(column), block, w.end() + size_t(block_bytes) * worker);
        });
    return Index(0);
  });
}

}  // namespace

// @kernels MatrixBatch: cholesky_inverse
void cholesky_inverse(Context& context, const MatrixBatch& plan) {
  with_field(plan.dtype, [&](auto field) { run_inverse<decltype(field)>(context, plan); });
}

}  // namespace loglik::LOGLIK_ISA
