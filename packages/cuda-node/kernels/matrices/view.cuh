#pragma once

#include "../common/element.cuh"

// @arguments
enum class Triangle : int32_t { kFull, kLower, kUpper };

template <class Integer>
DEVICE bool isInTriangle(Triangle triangle, Integer row, Integer column) {
  return (triangle != Triangle::kLower || column <= row) && (triangle != Triangle::kUpper || column >= row);
}

// A batch of matrices at any strides. Transposing, conjugating and reversing both axes cost nothing, which
// lets one lower-triangular kernel serve upper factors and adjoint solves too.
// @arguments
template <class T>
struct View {
  T* data;
  Index batchStride, rowStride, columnStride;
  bool isConjugate;

  DEVICE View at(Index matrix, Index row, Index column) const {
    return {data + matrix * batchStride + row * rowStride + column * columnStride, batchStride, rowStride,
            columnStride, isConjugate};
  }
  DEVICE View transposed() const { return {data, batchStride, columnStride, rowStride, isConjugate}; }
  DEVICE View conjugated() const { return {data, batchStride, rowStride, columnStride, !isConjugate}; }

  // Whether neighbouring threads should take neighbouring columns, rather than rows.
  DEVICE bool runsAlongRows() const { return columnStride == 1 || columnStride == -1; }

  DEVICE T load(Index row, Index column) const {
    return conjugate(data[row * rowStride + column * columnStride], isConjugate);
  }
  DEVICE void store(Index row, Index column, T value) const {
    data[row * rowStride + column * columnStride] = conjugate(value, isConjugate);
  }
};
