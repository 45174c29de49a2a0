#pragma once

#include "few-classes.cuh"
#include "long-rows.cuh"
#include "tiled-rows.cuh"

// The four layouts of one op. float64 needs twice the registers.
#define ROW_KERNELS(name, dtype, T, Parameters, ...)                                                      \
  KERNEL(name##Few_##dtype, 256, sizeof(T) == 8 ? 2 : 4, Parameters, fewClasses<__VA_ARGS__>)             \
  KERNEL(name##Long_##dtype, 512, sizeof(T) == 8 ? 1 : 2, Parameters, longRows<__VA_ARGS__>)              \
  KERNEL(name##Slabs_##dtype, 256, sizeof(T) == 8 ? 3 : 4, Parameters, tiledRows<SlabTiles, __VA_ARGS__>) \
  KERNEL(name##Planes_##dtype, 256, sizeof(T) == 8 ? 3 : 4, Parameters, tiledRows<PlaneTiles, __VA_ARGS__>)
