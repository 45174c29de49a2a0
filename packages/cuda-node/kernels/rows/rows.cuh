#pragma once

#include "long-rows.cuh"
#include "tiled-rows.cuh"

// Both layouts of one op. float64 needs twice the registers.
#define ROW_KERNELS(name, dtype, T, Parameters, ...)                                         \
  KERNEL(name##Long_##dtype, 512, sizeof(T) == 8 ? 1 : 2, Parameters, longRows<__VA_ARGS__>) \
  KERNEL(name##Tiled_##dtype, 256, sizeof(T) == 8 ? 2 : 4, Parameters, tiledRows<__VA_ARGS__>)
