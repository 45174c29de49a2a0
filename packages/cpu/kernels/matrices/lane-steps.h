// The steps from which the ops on matrices in lanes are made. Each works in place.
#pragma once

#include "lanes.h"

namespace loglik::LOGLIK_ISA {

template <class F>
struct LaneSteps {
  using T = typename F::Real;
  using Pack = typename F::Pack;

  // These two read the lower triangle, write both, and give the places of failure.
  static Vec<T> factor(View<Pack> l, Index n, T jitter, GroupLookahead<F> ahead);
  static Vec<T> invert(View<Pack> l, Index n, GroupLookahead<F> ahead);

  // x becomes L⁻¹x, or L⁻ᵀx. `l` has reciprocals on its diagonal.
  static void substitute(View<Pack> l, View<Pack> x, Index n, Index columns);
  static void substitute_transposed(View<Pack> l, View<Pack> x, Index n, Index columns) {
    substitute(l.transposed().upside_down(n).mirrored(n), x.upside_down(n), n, columns);
  }
};

}  // namespace loglik::LOGLIK_ISA
