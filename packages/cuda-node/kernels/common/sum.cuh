// Sums in a fixed order, so that the same shapes give the same bits.
#pragma once

#include "kernel.cuh"

// A thread's running total. float64 leaves float32 terms no error to speak of; float64 terms are compensated.
template <class C>
struct Total {
  double sum = 0, error = 0;

  DEVICE void add(C term) {
    const double next = sum + term;
    if constexpr (sizeof(C) == 8) {
      const double taken = next - sum;
      error += (sum - (next - taken)) + (term - taken);
    }
    sum = next;
  }

  DEVICE double value() const { return sizeof(C) == 8 && isfinite(sum) ? sum + error : sum; }
};

// Over each aligned group of `lanes`, a power of two. Every lane gets the result.
template <class C>
DEVICE C warpSum(C value, int lanes = 32) {
  for (int step = lanes >> 1; step > 0; step >>= 1) value += __shfl_xor_sync(kWholeWarp, value, step);
  return value;
}

// Every thread gets the result.
DEVICE double blockSum(double value) {
  __shared__ double warpSums[16];
  value = warpSum(value);
  __syncthreads();
  if (laneIndex() == 0) warpSums[warpIndex()] = value;
  __syncthreads();
  return warpSum(laneIndex() % 16 < blockDim.x >> 5 ? warpSums[laneIndex() % 16] : 0, 16);
}

// Two sums at the cost of one, since each half of a warp takes one. A barrier must part two calls.
// Its own barrier also tells every thread whether any has `flag`.
DEVICE double2 blockSumInFirstWarp(double2 value, bool& flag) {
  __shared__ double warpSums[32];
  const int lane = laneIndex();
  double part = lane < 16 ? value.x : value.y;
  part = warpSum(part + __shfl_xor_sync(kWholeWarp, lane < 16 ? value.y : value.x, 16), 16);
  if (lane % 16 == 0) warpSums[lane + warpIndex()] = part;
  flag = __syncthreads_or(flag);
  if (warpIndex() != 0) return {};
  part = warpSum(lane % 16 < blockDim.x >> 5 ? warpSums[lane] : 0, 16);
  return {__shfl_sync(kWholeWarp, part, 0), __shfl_sync(kWholeWarp, part, 16)};
}

// A block of 256 threads, split into teams that each sum one result. Whichever of the two runs along memory
// takes the neighbouring threads.
// @arguments
struct Teams {
  Index lanes;
  bool lanesAreAdjacent;

  DEVICE int count() const { return 256 >> log2Exact(lanes); }
  DEVICE int team() const {
    return lanesAreAdjacent ? threadIdx.x >> log2Exact(lanes) : threadIdx.x & (count() - 1);
  }
  DEVICE int lane() const {
    return lanesAreAdjacent ? threadIdx.x & (lanes - 1) : threadIdx.x >> log2Exact(count());
  }

  // Lane 0 gets the result.
  DEVICE double sum(double value) const {
    if (lanes == 1 || (lanesAreAdjacent && lanes <= 32)) return warpSum(value, lanes);
    __shared__ double held[256];
    const int stride = lanesAreAdjacent ? 1 : count();
    for (int half = lanes >> 1; half > 0; half >>= 1) {
      if (lane() >= half && lane() < 2 * half) held[threadIdx.x] = value;
      __syncthreads();
      if (lane() < half) value += held[threadIdx.x + half * stride];
    }
    __syncthreads();
    return value;
  }
};
