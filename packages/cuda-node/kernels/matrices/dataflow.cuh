// A whole blocked factorisation or solve in one launch. Each tile of the result is a task that sums its
// updates in registers and is written once. Blocks draw tasks in dependency order and wait only for the tiles
// that they read, so later columns start while earlier ones finish. A task's dependencies were drawn before
// it, so none can deadlock.
#pragma once

#include "../common/kernel.cuh"

// All zeros at launch.
// @arguments
struct Dataflow {
  unsigned long long* drawn;
  // For each strip of rows: how many of its tiles are written.
  int* progress;

  // A barrier must part two calls, as that of `publish` does.
  DEVICE Index draw() const {
    __shared__ Index task;
    if (threadIdx.x == 0) task = atomicAdd(drawn, 1ull);
    __syncthreads();
    return task;
  }

  // Not by the warp that draws, so that the two waits overlap.
  DEVICE void publish(Index strip, int tiles) const {
    __syncthreads();
    if (threadIdx.x == 32) storeRelease(progress + strip, tiles);
  }

  // Waits until both strips have `wanted` tiles, and gives how many they have. A barrier must precede the
  // next call.
  DEVICE int await(Index strip, Index otherStrip, int wanted) const {
    __shared__ int ready[2];
    if (threadIdx.x < 2) {
      int seen;
      while ((seen = loadAcquire(progress + (threadIdx.x ? otherStrip : strip))) < wanted) __nanosleep(20);
      ready[threadIdx.x] = seen;
    }
    __syncthreads();
    return least(ready[0], ready[1]);
  }

  DEVICE void awaitAll(Index firstStrip, int strips, int wanted) const {
    for (int i = threadIdx.x; i < strips; i += blockDim.x) {
      while (loadAcquire(progress + firstStrip + i) < wanted) __nanosleep(100);
    }
    __syncthreads();
  }
};

// A chain of dependent steps runs a third as fast beside blocks that fill the tensor cores. So a block that
// others wait for claims its multiprocessor, and its neighbours pause. It must wait for nothing meanwhile.
// @arguments
struct Priority {
  // 256 zeros at launch, or null where no block need hurry.
  int* claims;

  DEVICE int* claimsHere() const { return claims ? claims + multiprocessorIndex() % 256 : nullptr; }
  DEVICE void claim() const { change(1); }
  DEVICE void release() const { change(-1); }
  DEVICE void change(int by) const {
    // A block that is preempted may resume on another multiprocessor.
    __shared__ int* claimed;
    if (!claims || threadIdx.x != 0) return;
    if (by > 0) claimed = claimsHere();
    atomicAdd(claimed, by);
  }
};

// Numbers tasks level by level across the whole batch. Each level has `shrink` fewer tasks a matrix than the
// last. A strip's tasks of `span` levels are drawn together, so that they read it from device memory once.
// Where the levels shrink, some of those do not exist.
struct Levels {
  Index batch;
  int levels, width, shrink, span;
  int level = 0;
  Index first = 0;

  // Tasks are drawn in rising order. False when there are no more; else `task` becomes its index within the
  // span of levels from `level` on.
  DEVICE bool locate(Index& task) {
    for (; level < levels && task - first >= batch * width * span; level += span, width -= shrink * span)
      first += batch * width * span;
    task -= first;
    return level < levels;
  }
};
