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

  // Also a barrier, after which the last task's shared memory is free.
  DEVICE Index draw() const {
    __shared__ Index task;
    __syncthreads();
    if (threadIdx.x == 0) task = atomicAdd(drawn, 1ull);
    __syncthreads();
    return task;
  }

  DEVICE void publish(Index strip, int tiles) const {
    __syncthreads();
    if (threadIdx.x == 0) storeRelease(progress + strip, tiles);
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
};

// Numbers tasks level by level across the whole batch. Each level has `shrink` fewer tasks a matrix than the
// last.
struct Levels {
  Index batch;
  int levels, width, shrink;
  int level = 0;
  Index first = 0;

  // Tasks are drawn in rising order. False when there are no more; else `task` becomes its index within the
  // level.
  DEVICE bool locate(Index& task) {
    for (; level < levels && task - first >= batch * width; level++, width -= shrink) first += batch * width;
    task -= first;
    return level < levels;
  }
};
