// A sum across the grid, in one launch. Each block posts its sums and leaves at once: counting finished
// blocks would need a fence, which holds a block until all of its stores have landed. The last of a group to
// start stays and collects, so it waits only for blocks that are already running. Groups are summed in the
// same way.
#pragma once

#include "sum.cuh"

constexpr unsigned kGroupBlocks = 1024, kMaxGroups = 64;

// The backend's one workspace for such sums. src/device/gpu.ts allocates it.
struct GridSums {
  // The mean's divisor, when a kernel of its own has counted it.
  double divisor;
  // These counters wrap round to 0.
  unsigned groupsStarted, blocksStarted[kMaxGroups];
  // Two sums each, as complemented bits. A word is 0 until it is posted, and again once it is collected.
  ulonglong2 groupPosts[kMaxGroups], blockPosts[kMaxGroups * kGroupBlocks];
};

// Only a NaN has every bit set, and it stays one without its lowest.
DEVICE unsigned long long toPost(double sum) { return greatest(~__double_as_longlong(sum) + 0ull, 1ull); }
DEVICE double fromPost(unsigned long long word) { return __longlong_as_double(~word); }

// One thread's part of the posts, whose order does not depend on which block collects them.
DEVICE double2 collectPosts(ulonglong2* posts, unsigned count) {
  constexpr int kInFlight = 4;
  double2 total{};
#pragma unroll 1
  for (unsigned first = threadIdx.x; first < count; first += kInFlight * blockDim.x) {
    ulonglong2 found[kInFlight];
    for (;; __nanosleep(40)) {
      bool areAllPosted = true;
#pragma unroll
      for (int i = 0; i < kInFlight; i++) {
        const unsigned at = first + i * blockDim.x;
        found[i] = at < count ? loadRelaxed(posts + at) : ulonglong2{toPost(0), toPost(0)};
      }
#pragma unroll
      for (int i = 0; i < kInFlight; i++) areAllPosted &= found[i].x != 0 && found[i].y != 0;
      if (areAllPosted) break;
    }
#pragma unroll
    for (int i = 0; i < kInFlight; i++) {
      total = {total.x + fromPost(found[i].x), total.y + fromPost(found[i].y)};
      if (first + i * blockDim.x < count) storeRelaxed(posts + first + i * blockDim.x, {});
    }
  }
  return total;
}

// Every thread of the grid makes one, once, and ahead of its work, which then hides the wait for the ticket.
class GridSum {
  unsigned ticket = 0;

  DEVICE static unsigned groupSize() {
    return least(gridDim.x - blockIdx.x / kGroupBlocks * kGroupBlocks, kGroupBlocks);
  }

  DEVICE static void post(ulonglong2* to, double2 total) {
    if (threadIdx.x == 0) storeRelaxed(to, {toPost(total.x), toPost(total.y)});
  }

  // Sums the block's group, and then, if it is the last to do so, all of the groups.
  DEVICE static bool collect(GridSums* sums, double2& total) {
    const unsigned groups = divideUp(gridDim.x, kGroupBlocks), group = blockIdx.x / kGroupBlocks;
    const unsigned drawn = threadIdx.x == 0 && groups > 1 ? atomicInc(&sums->groupsStarted, groups - 1) : 0;
    ulonglong2* posts = sums->blockPosts + group * kGroupBlocks;
    bool isWhole = groups == 1;
#pragma unroll 1
    for (unsigned count = groupSize();; count = groups, posts = sums->groupPosts, isWhole = true) {
      total = collectPosts(posts, count);
      __syncthreads();
      bool isLast = drawn == groups - 1;
      total = blockSumInFirstWarp(total, isLast);
      if (isWhole) return true;
      post(sums->groupPosts + group, total);
      if (!isLast) return false;
    }
  }

 public:
  DEVICE explicit GridSum(GridSums* sums, bool isWanted = true) {
    if (threadIdx.x == 0 && isWanted && gridDim.x > 1)
      ticket = atomicInc(sums->blocksStarted + blockIdx.x / kGroupBlocks, groupSize() - 1);
  }

  // True in the one thread of the grid that now holds both totals.
  DEVICE bool finish(GridSums* sums, double& first, double& second) const {
    bool collects = ticket == groupSize() - 1;
    double2 total = blockSumInFirstWarp({first, second}, collects);
    if (gridDim.x > 1) {
      post(sums->blockPosts + blockIdx.x, total);
      if (!collects || !collect(sums, total)) return false;
    }
    first = total.x;
    second = total.y;
    return threadIdx.x == 0;
  }
};
