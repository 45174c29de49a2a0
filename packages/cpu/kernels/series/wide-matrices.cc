#include "wide-matrices.h"

#include "../common/shuffle.h"

namespace loglik::LOGLIK_ISA {
namespace {

using V = Vec<double>;
constexpr int kStep = kLanes<double>;

template <int kRows, int kVectors>
LOGLIK_INLINE void add_block(const Wide& out, const double* base, double sign, const Coefficients& a,
                             const Wide& b, int row, int column) {
  V sums[kRows * kVectors] = {};
  const auto add_term = [&](int k) LOGLIK_LAMBDA {
    unrolled<kRows * kVectors>([&](auto i) LOGLIK_LAMBDA {
      const V coefficient = splat(a.data[(row + i / kVectors) * a.down + k * a.across]);
      sums[i] = fma(coefficient, load(&b(k, column + i % kVectors * kStep)), sums[i]);
    });
  };
  if (kRows == 1 && a.sparse) {
    a.sparse->for_columns(row, add_term);
  } else {
    for (int k = 0; k < a.depth; k++) add_term(k);
  }
  unrolled<kRows * kVectors>([&](auto i) LOGLIK_LAMBDA {
    const int at = (row + i / kVectors) * out.stride + column + i % kVectors * kStep;
    store(out.data + at, base ? fma(splat(sign), sums[i], load(base + at)) : sums[i]);
  });
}

template <int kVectors>
LOGLIK_INLINE void add_strip(const Wide& out, const double* base, double sign, const Coefficients& a,
                             const Wide& b, int column) {
  int row = 0;
  for (; !a.sparse && row + 4 <= out.rows; row += 4)
    add_block<4, kVectors>(out, base, sign, a, b, row, column);
  for (; row < out.rows; row++) add_block<1, kVectors>(out, base, sign, a, b, row, column);
}

// Each square tile becomes combine(itself, the transpose of its mirror image).
template <class Combine>
LOGLIK_INLINE void with_mirror_image(const Wide x, Combine combine) {
  for (int i = 0; i < x.stride; i += kStep) {
    for (int j = 0; j <= i; j += kStep) {
      V lower[kStep], upper[kStep];
      unrolled<kStep>([&](auto r)
                          LOGLIK_LAMBDA { lower[r] = load(&x(i + r, j)), upper[r] = load(&x(j + r, i)); });
      transpose(upper);
      unrolled<kStep>([&](auto r) LOGLIK_LAMBDA {
        store(&x(i + r, j), combine(lower[r], upper[r]));
        lower[r] = combine(upper[r], lower[r]);
      });
      if (i == j) continue;
      transpose(lower);
      unrolled<kStep>([&](auto r) LOGLIK_LAMBDA { store(&x(j + r, i), lower[r]); });
    }
  }
}

}  // namespace

void add_rows(const Wide& result, const double* base, double sign, const Coefficients& left,
              const Wide& right) {
  // As copies, no store can change them.
  const Wide out = result, b = right;
  const Coefficients a = left;
  int column = 0;
  for (; column + 2 * kStep <= out.stride; column += 2 * kStep) add_strip<2>(out, base, sign, a, b, column);
  if (column < out.stride) add_strip<1>(out, base, sign, a, b, column);
}

void WideAlgebra::dots(const Wide& out, const Wide& left, const Wide& right) {
  const Wide a = left, b = right;
  set(out, [&](int i, int j) LOGLIK_LAMBDA {
    V sum{};
    for (int k = 0; k < a.stride; k += kStep) sum = fma(load(&a(i, k)), load(&b(j, k)), sum);
    return sum_lanes(sum);
  });
}

void WideAlgebra::transpose(const Wide& x) {
  with_mirror_image(x, [](V, V mirrored) LOGLIK_LAMBDA { return mirrored; });
}

void WideAlgebra::symmetrize(const Wide& x) {
  with_mirror_image(x, [](V own, V mirrored) LOGLIK_LAMBDA { return (own + mirrored) * 0.5; });
}

}  // namespace loglik::LOGLIK_ISA
