// A sum across the grid, in one launch. Each block posts its sums and leaves at once: a counter would need a
// fence, which holds a block until all of its stores have landed. Block 0 stays, and collects them in order.
#pragma once

#include "sum.cuh"

// The backend's one workspace for such sums. src/device/gpu.ts allocates it.
struct GridSums {
  // The mean's divisor, when a kernel of its own has counted it.
  double divisor;
  // Two sums a block, as complemented bits. A word is 0 until it is posted, and again once it is collected.
  ulonglong2 posts[1];
};

// Only a NaN has every bit set, and it stays one without its lowest.
DEVICE unsigned long long toPost(double sum) { return greatest(~__double_as_longlong(sum) + 0ull, 1ull); }
DEVICE double fromPost(unsigned long long word) { return __longlong_as_double(~word); }

// One thread's part of the other blocks' sums.
DEVICE double2 collectPosts(ulonglong2* posts) {
  constexpr int kInFlight = 4;
  double2 total{};
#pragma unroll 1
  for (unsigned first = threadIdx.x + 1; first < gridDim.x; first += kInFlight * blockDim.x) {
    ulonglong2 found[kInFlight];
    for (;; __nanosleep(40)) {
      bool areAllPosted = true;
#pragma unroll
      for (int i = 0; i < kInFlight; i++) {
        const unsigned block = first + i * blockDim.x;
        found[i] = block < gridDim.x ? loadRelaxed(posts + block) : ulonglong2{toPost(0), toPost(0)};
      }
#pragma unroll
      for (int i = 0; i < kInFlight; i++) areAllPosted &= found[i].x != 0 && found[i].y != 0;
      if (areAllPosted) break;
    }
#pragma unroll
    for (int i = 0; i < kInFlight; i++) {
      total = {total.x + fromPost(found[i].x), total.y + fromPost(found[i].y)};
      if (first + i * blockDim.x < gridDim.x) storeRelaxed(posts + first + i * blockDim.x, {});
    }
  }
  return total;
}

// True in the one thread of the grid that now holds both totals.
DEVICE bool gridSum(GridSums* sums, double& first, double& second) {
  if (blockIdx.x == 0) {
    const double2 others = collectPosts(sums->posts);
    first += others.x;
    second += others.y;
  }
  const double2 total = blockSumInFirstWarp({first, second});
  if (threadIdx.x != 0) return false;
  if (blockIdx.x != 0) storeRelaxed(sums->posts + blockIdx.x, {toPost(total.x), toPost(total.y)});
  first = total.x;
  second = total.y;
  return blockIdx.x == 0;
}
