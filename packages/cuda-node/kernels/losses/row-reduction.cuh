#pragma once

#include "rows/few-classes.cuh"
#include "rows/long-rows.cuh"
#include "rows/tiled-rows.cuh"

// float64 needs twice the registers.
template <class Op>
constexpr int rowBlocks(int usual, int ofFloat64) {
  return sizeof(typename Op::Value) == 8 ? ofFloat64 : usual;
}

// The four layouts of one op.
#define ROW_KERNELS(name, dtype, ...)                                  \
  using name##_##dtype = __VA_ARGS__;                                  \
  ROW_KERNEL(name##Few_##dtype, name##_##dtype, 256, 4, 2, fewClasses) \
  ROW_KERNEL(name##Long_##dtype, name##_##dtype, 512, 2, 1, longRows)  \
  ROW_KERNEL(name##Slabs_##dtype, name##_##dtype, 256, 4, 3, slabRows) \
  ROW_KERNEL(name##Planes_##dtype, name##_##dtype, 256, 4, 3, planeRows)
#define ROW_KERNEL(symbol, Op, threads, blocks, float64Blocks, layout) \
  KERNEL(symbol, threads, rowBlocks<Op>(blocks, float64Blocks), Op::Arguments, layout<Op>)
