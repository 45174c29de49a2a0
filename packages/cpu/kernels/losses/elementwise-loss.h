// The one loop of the losses that have a term for each element. A loss supplies a formula:
//
//   struct Formula {
//     static constexpr double kLowestTarget, kHighestTarget;
//     static constexpr double kNanoseconds;  // A float's rough cost.
//     template <class V> static Term<V> term(V input, V target, V parameter);
//   };
#pragma once

#include "loss.h"

namespace loglik::LOGLIK_ISA {

// A number, or a tensor of which element i of the input takes element i / `repeat` % `length`.
// @arguments
struct Coefficient {
  NumberOrTensor value;
  Index length, repeat;

  bool is_one() const { return !value.tensor && value.number == 1; }
};

// @arguments
struct ElementwiseLoss {
  Loss loss;
  Index size;
  Typed target;
  Coefficient weight;
};

// A loss and its derivative by the input, for a vector or a pair.
template <class V>
struct Term {
  V loss, slope;
};

template <class T>
struct ElementwiseTile {
  const T *inputs, *targets, *parameters, *scales;
  T *losses, *grads;
  Index count;
};

// Makes the terms before their weights, and returns whether every target is in range.
template <class Formula, class T>
LOGLIK_NOINLINE bool make_terms(const ElementwiseTile<T>& given) {
  // A copy, which the stores cannot alias.
  const ElementwiseTile<T> tile = given;
  Extremes<T> targets{T(Formula::kLowestTarget)};
  for_vectors<T, 2>(tile.count, [&](auto at) LOGLIK_LAMBDA {
    at.prefetch(tile.inputs, kTile<T>), at.prefetch(tile.targets, kTile<T>),
        at.prefetch(tile.grads, kTile<T>);
    const auto target = at.or_else(at.get(tile.targets), Formula::kLowestTarget);
    targets.add(target);
    const auto [loss, slope] = Formula::term(at.get(tile.inputs), target, at.get(tile.parameters));
    at.put(tile.losses, loss);
    at.put(tile.grads, slope * at.get(tile.scales));
  });
  return targets.are_within(T(Formula::kLowestTarget), T(Formula::kHighestTarget));
}

// What the loop needs of a formula. Only `make_terms` is compiled for each.
template <class T>
struct CompiledFormula {
  bool (*make_terms)(const ElementwiseTile<T>&);
  double lowest_target, highest_target, nanoseconds;
};

template <class T>
void run_elementwise_loss(Context& context, const ElementwiseLoss& plan, const Coefficient* parameter,
                          const CompiledFormula<T>& formula);

// The whole kernel. `parameter` is null for a formula that does not use one.
template <class Formula>
void elementwise_loss(Context& context, const ElementwiseLoss& plan, const Coefficient* parameter = nullptr) {
  with_compute_type(plan.loss.input.dtype, [&](auto zero) {
    using T = decltype(zero);
    run_elementwise_loss<T>(
        context, plan, parameter,
        {make_terms<Formula, T>, Formula::kLowestTarget, Formula::kHighestTarget, Formula::kNanoseconds});
  });
}

}  // namespace loglik::LOGLIK_ISA
