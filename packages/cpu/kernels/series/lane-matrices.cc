#include "lane-matrices.h"

#include "state-space.h"

namespace loglik::LOGLIK_ISA {
namespace {

using V = Vec<double>;

struct LaneProduct {
  Laned out;
  const V* base;
  V sign;
  LaneFactor a, b;
  int depth;
  const SparseRows* sparse;

  template <int kRows, int kColumns>
  LOGLIK_INLINE void add_block(Index row, Index column) const {
    V sums[kRows * kColumns] = {};
    const V *left = a.data + row * a.down, *right = b.data + column * b.across;
    const auto add_term = [&](Index k) LOGLIK_LAMBDA {
      unrolled<kRows * kColumns>([&](auto i) LOGLIK_LAMBDA {
        sums[i] = fma(left[Index(i / kColumns) * a.down + k * a.across],
                      right[k * b.down + Index(i % kColumns) * b.across], sums[i]);
      });
    };
    if (kRows == 1 && sparse) {
      sparse->for_columns(row, add_term);
    } else {
      for (Index k = 0; k < depth; k++) add_term(k);
    }
    unrolled<kRows * kColumns>([&](auto i) LOGLIK_LAMBDA {
      const Index at = (row + i / kColumns) * out.stride + column + i % kColumns;
      out.data[at] = base ? fma(sign, sums[i], base[at]) : sums[i];
    });
  }

  // Takes strips of `kColumns` from `column` on, and leaves the rest to narrower ones.
  template <int kColumns>
  LOGLIK_INLINE void add_strips(Index column) const {
    constexpr int kRows = kRegisters > 16 ? 4 : 2;
    for (; column + kColumns <= out.columns; column += kColumns) {
      Index row = 0;
      for (; !sparse && row + kRows <= out.rows; row += kRows) add_block<kRows, kColumns>(row, column);
      for (; row < out.rows; row++) add_block<1, kColumns>(row, column);
    }
    if constexpr (kColumns > 1) add_strips<kColumns / 2>(column);
  }
};

}  // namespace

void add_lane_product(const Laned& out, const V* base, double sign, LaneFactor a, LaneFactor b, int depth,
                      const SparseRows* sparse) {
  LaneProduct{out, base, splat(sign), a, b, depth, sparse}.add_strips<4>(0);
}

void LaneAlgebra::transpose(const Laned x) {
  for (int i = 1; i < x.rows; i++) {
    for (int j = 0; j < i; j++) {
      const V lower = x(i, j);
      x(i, j) = x(j, i), x(j, i) = lower;
    }
  }
}

void LaneAlgebra::symmetrize(const Laned x) {
  for (int i = 1; i < x.rows; i++) {
    for (int j = 0; j < i; j++) x(i, j) = x(j, i) = (x(i, j) + x(j, i)) * 0.5;
  }
}

bool run_lane_series(Context& context, const StateSpace& plan) {
  return run_series<LaneAlgebra>(context, plan);
}

}  // namespace loglik::LOGLIK_ISA
