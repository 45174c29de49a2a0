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

// Every thread gets the results.
DEVICE double2 blockSum(double2 value) {
  __shared__ double2 warpSums[16];
  value = {warpSum(value.x), warpSum(value.y)};
  __syncthreads();
  if (laneIndex() == 0) warpSums[warpIndex()] = value;
  __syncthreads();
  value = warpSums[0];
#pragma unroll 1
  for (unsigned warp = 1; warp < blockDim.x >> 5; warp++)
    value = {value.x + warpSums[warp].x, value.y + warpSums[warp].y};
  return value;
}

DEVICE double blockSum(double value) { return blockSum(double2{value, 0}).x; }

// A block of 256 threads, split into teams that each sum one result. Whichever of the two runs along memory
// takes the neighbouring threads.
struct Teams {
  Index lanes;
  Index lanesAreAdjacent;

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

// The backend's one workspace for sums across a grid. src/gpu.ts allocates it.
struct GridSums {
  // The mean's divisor, when a kernel of its own has counted it.
  double divisor;
  // Wraps to 0 as the last block arrives, so no launch has to clear it.
  unsigned arrivals;
  double2 partials[1];
};

// True in the one thread of the grid that now holds both totals.
DEVICE bool gridSum(GridSums* sums, double& first, double& second) {
  double2 total = blockSum(double2{first, second});
  if (gridDim.x > 1) {
    bool isLast = false;
    if (threadIdx.x == 0) {
      sums->partials[blockIdx.x] = total;
      isLast = incrementAndWrap(&sums->arrivals, gridDim.x - 1) == gridDim.x - 1;
    }
    if (!__syncthreads_or(isLast)) return false;
    total = {};
    for (unsigned block = threadIdx.x; block < gridDim.x; block += 8 * blockDim.x) {
      double2 partials[8];
#pragma unroll
      for (int i = 0; i < 8; i++)
        partials[i] = __ldcg(sums->partials + least(block + i * blockDim.x, gridDim.x - 1));
#pragma unroll
      for (int i = 0; i < 8; i++) {
        if (block + i * blockDim.x < gridDim.x) total = {total.x + partials[i].x, total.y + partials[i].y};
      }
    }
    total = blockSum(total);
  }
  first = total.x;
  second = total.y;
  return threadIdx.x == 0;
}
