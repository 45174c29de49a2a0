// Operands by their strides, as core's plans give them.
#pragma once

#include "number.h"

namespace loglik::LOGLIK_ISA {

// @arguments
struct MatrixView {
  void* memory;
  Index offset, batch_stride, row_stride, column_stride;
  bool is_conjugate;

  template <class Scalar>
  View<Scalar> of(Index matrix) const {
    return {static_cast<Scalar*>(memory) + offset + matrix * batch_stride, row_stride, column_stride,
            is_conjugate};
  }
};

// `memory` is null for an absent operand.
// @arguments
struct VectorView {
  void* memory;
  Index offset, batch_stride;

  template <class T>
  T* of(Index set) const {
    return memory ? static_cast<T*>(memory) + offset + set * batch_stride : nullptr;
  }
};

// `batch` sets of `[rows, n]`, each about its own mean.
// @arguments
struct PointSets {
  Dtype dtype;
  Index batch, rows, n;
  VectorView x, mean;
};

}  // namespace loglik::LOGLIK_ISA
