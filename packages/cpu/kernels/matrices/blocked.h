// The register-tiled product on panels, and the substitution and factoring that are built on it.
#pragma once

#include "panels.h"

namespace loglik::LOGLIK_ISA {

template <class F>
struct PanelProduct {
  using Row = typename Panels<F>::Row;
  using Range = typename Panels<F>::Range;

  // c += sign · aᴴb, for `rows` of a's columns and `columns` of b's, over `depth` rows of both.
  static void add(Row* c, const Row* a, const Row* b, Index depth, Index rows, Index columns,
                  typename F::Real sign);

  // One block of wᴴw, on or below the diagonal, made in `memory`. `w` is lower triangular.
  static Panels<F> gram_block(const Panels<F>& w, Range squares, Range panels, Index block, char* memory);
};

// An upper triangular U in panels, for solving Uᴴx = b.
template <class F>
struct PackedFactor {
  using P = Panels<F>;
  using Range = typename P::Range;
  using Scalar = typename F::Scalar;

  static double bytes(Index n) {
    return P::bytes(n, n, Triangle::kUpper) + P::count_for(n) * sizeof(typename P::Row);
  }

  PackedFactor(char* memory, Index n)
      : u(memory, n, n, Triangle::kUpper), reciprocals(reinterpret_cast<Scalar*>(u.end())) {}

  // Packs a finished factor. Returns 0, or the 1-based place of a diagonal entry that cannot be inverted.
  Index load(const Context& context, const View<Scalar>& from, int workers) const;

  // Solves for a range of x's squares, from which those above the range have been eliminated.
  void solve_squares(const P& x, Range squares, Range panels) const;
  // Eliminates solved squares from some squares below them.
  void eliminate(const P& x, Range solved, Range squares, Range panels) const;
  // Replaces some of x's panels with U⁻ᴴ times them.
  void solve(const P& x, Range panels, Index block) const;

  // Factors a range of the diagonal in place, from which the rows above have been eliminated. Returns 0, or
  // the 1-based place of a bad pivot, negated if it is not finite.
  Index factor_squares(Range squares, typename F::Real jitter) const;
  // The same for the whole matrix.
  Index factor(const Context& context, typename F::Real jitter, int workers) const;

  // Fills the lower triangular `w` with U⁻ᴴ.
  void invert(const Context& context, const P& w, int workers) const;

  P u;
  // Of the diagonal of Uᴴ.
  Scalar* reciprocals;
};

}  // namespace loglik::LOGLIK_ISA
