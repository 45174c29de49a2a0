#pragma once

#include <type_traits>

#include "ptx.cuh"

using Index = long long;

constexpr unsigned kWholeWarp = 0xffffffffu;

// A kernel takes one struct whose fields are all 8 bytes wide. The file of the same name under src/ fills it.
#define KERNEL(name, threads, blocksPerMultiprocessor, Parameters, ...)          \
  extern "C" __global__ void __launch_bounds__(threads, blocksPerMultiprocessor) \
      name(const __grid_constant__ Parameters parameters) {                      \
    awaitPreviousKernel();                                                       \
    __VA_ARGS__(parameters);                                                     \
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
