// For the ops of row-pieces.h on rows so short that a vector runs across them.
#pragma once

#include "row-pieces.h"
#include "row-reduction.h"

namespace loglik::LOGLIK_ISA {

template <class T>
using ShortRows = Group<T, false>;

template <class T>
using ShortSoftmax = RowSoftmax<T, typename ShortRows<T>::V>;

inline bool has_short_rows(const RowTiling& tiling) { return tiling.form == RowTiling::Form::kTransposed; }

// Of the first operand.
template <class T>
ShortSoftmax<T> softmax_of(const ShortRows<T>& rows, T inverse_temperature);

// The same rows with the second operand in the first's place. With none, that is the first before its cap.
template <class T>
ShortRows<T> second_of(ShortRows<T> rows) {
  const auto& [first, second, out] = rows.stage.tiling().operands;
  rows.resident.first = rows.resident.second;
  if (second.dtype == first.dtype && second)
    rows.ahead.first += uintptr_t(second.memory) - uintptr_t(first.memory);
  return rows;
}

// Calls op(rows) for the groups of a tile.
template <class T, class Op>
void for_short_rows(const RowStage<T>& stage, Index first, Index count, Op op) {
  for_groups(stage, first, count, [&](const auto& group) LOGLIK_LAMBDA {
    if constexpr (kSame<decltype(group), const ShortRows<T>&>) op(group);
  });
}

}  // namespace loglik::LOGLIK_ISA
