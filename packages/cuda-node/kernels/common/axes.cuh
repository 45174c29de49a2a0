#pragma once

#include "kernel.cuh"

// An axis that `Tensors` tensors follow, each at its own stride.
// @arguments
template <int Tensors>
struct Axis {
  Index size;
  Index strides[Tensors];
};

// The outermost is first.
// @arguments
template <int Tensors>
struct Axes {
  Index count;  // @length at
  // The product of the sizes.
  Index size;
  Axis<Tensors> at[8];

  // Adds the offsets of the flat index to `offsets`. With no axes the index is 0, so it adds nothing.
  DEVICE void advance(Index flat, Index (&offsets)[Tensors]) const {
#pragma unroll 1
    for (int axis = int(count) - 1; axis > 0; axis--) {
      const Index outer = flat / at[axis].size, index = flat - outer * at[axis].size;
#pragma unroll
      for (int i = 0; i < Tensors; i++) offsets[i] += index * at[axis].strides[i];
      flat = outer;
    }
#pragma unroll
    for (int i = 0; i < Tensors; i++) offsets[i] += flat * at[0].strides[i];
  }
};
