#include "lattice.cuh"

// @kernels LatticeArguments: findPath
#define FIND_PATH(dtype, T) \
  KERNEL(findPath_##dtype, kMostThreads, 1, LatticeArguments<T>, lattice<T, BestPath, true>)
FOR_REAL_DTYPES(FIND_PATH)
