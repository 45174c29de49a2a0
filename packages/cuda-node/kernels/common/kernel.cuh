#pragma once

#include <cstdint>
#include <type_traits>

#include "ptx.cuh"

using Index = long long;

constexpr unsigned kWholeWarp = 0xffffffffu;

// A kernel takes one struct, which is marked so that the build writes its TypeScript side and checks its
// layout.
#define KERNEL(name, threads, blocksPerMultiprocessor, Arguments, ...)           \
  CHECK_KERNEL(name, Arguments)                                                  \
  extern "C" __global__ void __launch_bounds__(threads, blocksPerMultiprocessor) \
      name(const __grid_constant__ Arguments args) {                             \
    awaitPreviousKernel();                                                       \
    __VA_ARGS__(args);                                                           \
  }

template <class T>
DEVICE T least(T a, T b) {
  return a < b ? a : b;
}
template <class T>
DEVICE T greatest(T a, T b) {
  return a > b ? a : b;
}
template <class T>
DEVICE T divideUp(T a, T b) {
  return (a + b - 1) / b;
}

// How many of `limit` things are there when `left` remain.
DEVICE int clampCount(Index left, int limit) { return left >= limit ? limit : left > 0 ? int(left) : 0; }

DEVICE int log2Exact(int powerOfTwo) { return __ffs(powerOfTwo) - 1; }
DEVICE int laneIndex() { return threadIdx.x & 31; }
DEVICE int warpIndex() { return threadIdx.x >> 5; }
DEVICE Index gridThread() { return Index(blockIdx.x) * blockDim.x + threadIdx.x; }
DEVICE Index gridThreads() { return Index(gridDim.x) * blockDim.x; }

// Neighbouring elements that move in as few accesses as their size allows.
template <class T, int N>
struct alignas(sizeof(T) * N < 16 ? sizeof(T) * N : 16) Run {
  T at[N];
};

// Division by a number that is fixed for the launch, as a multiplication and a shift.
// @arguments
struct FastDivisor {
  uint32_t value, multiplier, shift;

  // Of a dividend below 2^31.
  DEVICE unsigned quotient(unsigned dividend) const {
    return (__umulhi(dividend, multiplier) + dividend) >> shift;
  }
};
