#pragma once

#include "labels.h"
#include "loss.h"

namespace loglik::LOGLIK_ISA {

struct ClassLayout {
  explicit ClassLayout(Context& context)
      : outer(context.count()),
        classes(context.count()),
        inner(context.count()),
        positions(saturate(double(outer) * inner)) {}

  Index size() const { return positions * classes; }
  // Of the position's first class.
  Index offset(Index position) const {
    return inner == 1 ? position * classes : position / inner * classes * inner + position % inner;
  }

  Index outer, classes, inner, positions;
};

struct ClassLossPlan : LossPlan, ClassLayout {
  explicit ClassLossPlan(Context& context)
      : LossPlan(context),
        ClassLayout(context),
        input(context.array(dtype)),
        weight(context.pointer()),
        total_weight(context.pointer()),
        labels{context.typed(), classes, int64_t(context.number()), 0} {
    labels.background_index = labels.ignore_index;
  }

  // Checks the labels and sets the divisor. Returns false on a fault.
  template <class T>
  bool survey(Context& context) {
    const Totals totals = labels.survey(context, positions, static_cast<const T*>(weight));
    set_total_weight<T>(totals.weight);
    return !labels.report(context, totals);
  }

  template <class T>
  void set_total_weight(double sum) {
    reduction.set_total_weight(sum);
    if (total_weight) *static_cast<T*>(total_weight) = T(sum);
  }

  Array input;
  const void* weight;
  void* total_weight;
  Labels labels;
};

}  // namespace loglik::LOGLIK_ISA
