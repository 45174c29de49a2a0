#include "axes.cuh"
#include "cells.cuh"

// The strides are the left operand's and the right's. `out` is [outer, rows, columns].
// @arguments
template <class T>
struct ScaledSumArguments {
  Axes<2> outer;
  Axis<2> rows, columns;
  double leftScale, rightScale;
  const T* left;
  const T* right;
  T* out;
};

template <class T>
DEVICE void scaledSum(const ScaledSumArguments<T>& args) {
  const auto valueAt = [&](Index matrix, Index row, Index column) {
    Index at[2];
#pragma unroll
    for (int i = 0; i < 2; i++) at[i] = row * args.rows.strides[i] + column * args.columns.strides[i];
    args.outer.advance(matrix, at);
    return T(args.leftScale) * args.left[at[0]] + T(args.rightScale) * args.right[at[1]];
  };
  if (args.outer.size * args.rows.size > 1)
    return fillCells(args.out, args.outer.size, args.rows.size, args.columns.size, valueAt);
  for (Index i = gridThread(); i < args.columns.size; i += gridThreads()) args.out[i] = valueAt(0, 0, i);
}

// @kernels ScaledSumArguments: scaledSum
KERNEL(scaledSum_float32, 256, 4, ScaledSumArguments<float>, scaledSum)
KERNEL(scaledSum_float64, 256, 4, ScaledSumArguments<double>, scaledSum)
