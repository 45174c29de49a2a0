// A whole blocked factorisation or solve in one launch. Each tile of the result is a task that sums its
// updates in registers and is written once. Blocks draw tasks in dependency order and wait only for the tiles
// that they read, so later columns start while earlier ones finish. A task's dependencies were drawn before
// it, so none can deadlock.
#pragma once

#include "../common/kernel.cuh"

// All zeros at launch.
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
};

// Each warp watches for itself, and remembers what it saw, so that a task that is behind never polls.
struct StripWatch {
  const int* progress;
  int seen = 0;

  DEVICE void await(int tiles) {
    if (seen >= tiles) return;
    while ((seen = loadAcquire(progress)) < tiles) __nanosleep(40);
    __syncwarp();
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
