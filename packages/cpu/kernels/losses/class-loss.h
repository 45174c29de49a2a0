#pragma once

#include "labels.h"
#include "loss.h"

namespace loglik::LOGLIK_ISA {

// A tensor of `[positions / inner, classes, inner]`.
// @arguments
struct ClassLayout {
  Index positions, classes, inner;

  Index size() const { return positions * classes; }
  // Of the position's first class.
  Index offset(Index position) const {
    return inner == 1 ? position * classes : position / inner * classes * inner + position % inner;
  }
};

// @arguments
struct ClassLoss {
  Loss loss;
  ClassLayout layout;
  Labels labels;
  // These two have the compute dtype.
  const void* weight;
  void* total_weight;

  // Checks the labels and sets the divisor. Returns false on a fault.
  template <class T>
  bool survey(Context& context) {
    const Totals totals = labels.survey(context, layout.positions, static_cast<const T*>(weight));
    set_total_weight<T>(totals.weight);
    return !labels.report(context, totals);
  }

  template <class T>
  void set_total_weight(double sum) {
    loss.reduction.set_count(sum);
    if (total_weight) *static_cast<T*>(total_weight) = T(sum);
  }
};

}  // namespace loglik::LOGLIK_ISA
