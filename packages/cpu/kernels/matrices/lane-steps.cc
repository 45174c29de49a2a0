#include "lane-steps.h"

namespace loglik::LOGLIK_ISA {

template <class F>
auto LaneSteps<F>::factor(const View<Pack> l, Index n, T jitter, const GroupLookahead<F> ahead) -> Vec<T> {
  Vec<T> places{};
  for (Index j = 0; j < n; j++) {
    ahead.fetch(j);
    const View<Pack> rows = l.from(j, 0).transposed();
    for_products<true>(&l(j, 0), l.column_stride, rows, n - j, j,
                       [&](Index i, Pack sum) LOGLIK_LAMBDA { l(j + i, j) = l(j + i, j) - sum; });
    const Vec<T> pivot = l(j, j).part[0] + jitter, root = sqrt(pivot), inverse = T(1) / root;
    note_bad_pivots(places, pivot, j + 1);
    l(j, j) = {{root}};
    for (Index i = j + 1; i < n; i++) l(i, j) = scaled(l(i, j), inverse), l(j, i) = {};
  }
  return places;
}

// Each row of a step needs only rows that still hold the step before.
template <class F>
auto LaneSteps<F>::invert(const View<Pack> l, Index n, const GroupLookahead<F> ahead) -> Vec<T> {
  const auto places = invert_diagonal(l, n);
  for (Index i = 0; i < n; i++) {
    ahead.fetch(i);
    const Pack factor = Pack{} - l(i, i);
    for_products<false, true>(&l(i, 0), l.column_stride, l, i, i,
                              [&](Index j, Pack sum) LOGLIK_LAMBDA { l(i, j) = sum * factor; });
    LOGLIK_UNROLL
    for (int j = 1; j < kProducts; j++) {
      if (i + j < n) l(i, i + j) = {};
    }
  }
  for (Index i = 0; i < n; i++) {
    ahead.fetch(n + i);
    for_products<true>(&l(i, i), l.row_stride, l.from(i, 0), i + 1, n - i,
                       [&](Index j, Pack sum) LOGLIK_LAMBDA { l(j, i) = conj(sum), l(i, j) = sum; });
    if constexpr (F::kIsComplex) l(i, i) = {{l(i, i).part[0]}};
  }
  return places;
}

template <class F>
void LaneSteps<F>::substitute(const View<Pack> l, const View<Pack> x, Index n, Index columns) {
  for (Index i = 0; i < n; i++) {
    const Pack inverse = l(i, i);
    for_products<false>(&l(i, 0), l.column_stride, x, columns, i,
                        [&](Index c, Pack sum) LOGLIK_LAMBDA { x(i, c) = (x(i, c) - sum) * inverse; });
  }
}

LOGLIK_FOR_EACH_FIELD(LaneSteps);

}  // namespace loglik::LOGLIK_ISA
