#pragma once

#include "kernel.cuh"

// Axes that `Tensors` tensors follow, each at its own strides. The outermost is first.
template <int Tensors>
struct Axes {
  Index count;
  // The product of the sizes.
  Index size;
  struct {
    Index size, strides[Tensors];
  } at[8];

  // Adds the offsets of the flat index to `offsets`.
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
