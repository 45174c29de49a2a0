// Matrices of up to 32 rows: N lanes take one, and a warp 32 / N of them, with no barrier wider than the
// warp.
#pragma once

#include "batch.cuh"
#include "lane-rows.cuh"

// How a stored triangle becomes the lower one in shared memory.
enum class Staging { kLower, kReversedAdjoint };

template <int N, class T>
struct LaneGroup {
  static constexpr int kPitch = paddedWidth<T>(N);
  // An odd number of accesses, so that the groups of a warp broadcast from different banks.
  static constexpr int kFootprint = N * kPitch + 16 / sizeof(T);

  const int lane = threadIdx.x % N;
  T* const triangle = dynamicShared<T>() + threadIdx.x / N * kFootprint;

  // The grid has a group for each task: in a loop, the compiler hoists enough addresses to spill the row.
  // Groups past the end repeat the last task, for the warp's sake, and write nothing.
  const Index task;
  const bool isReal;

  DEVICE explicit LaneGroup(Index tasks)
      : task(least(gridThread() / N, tasks - 1)), isReal(gridThread() / N < tasks) {}

  // A lane reads a column, so that each load is one contiguous row. Gives the lane's diagonal entry, which is
  // left for setDiagonal to store.
  DEVICE T stage(const T* matrix, int n, bool upper, Staging staging) const {
    const bool reversed = staging == Staging::kReversedAdjoint, transposed = upper != reversed;
    const auto isStored = [&](int i) { return upper ? i < lane && lane < n : i > lane && i < n; };
    T column[N];
#pragma unroll
    for (int i = 0; i < N; i++) {
      if (isStored(i)) column[i] = matrix[i * n + lane];
    }
    const T diagonal = lane < n ? conjugate(matrix[lane * n + lane], transposed) : fromReal<T>(1);
    const int sign = reversed ? -1 : 1, step = sign * (transposed ? 1 : kPitch);
    T* to = triangle + (reversed ? (n - 1) * (kPitch + 1) : 0) + sign * lane * (transposed ? kPitch : 1);
#pragma unroll
    for (int i = 0; i < N; i++) {
      if (isStored(i)) to[i * step] = conjugate(column[i], transposed);
    }
    for (int i = n; i < least(N, (n + 3) & ~3); i++) {
      if (lane < i) triangle[i * kPitch + lane] = T{};
    }
    return diagonal;
  }

  DEVICE void setDiagonal(int n, Staging staging, T value) const {
    triangle[(staging == Staging::kReversedAdjoint && lane < n ? n - 1 - lane : lane) * (kPitch + 1)] = value;
    __syncwarp();
  }

  // Stages a factor for substitution. Gives the 1-based place of its first bad diagonal entry, or 0.
  DEVICE int stageFactor(const T* factor, int n, bool upper, Staging staging) const {
    const T diagonal = stage(factor, n, upper, staging);
    setDiagonal(n, staging, reciprocal(diagonal));
    const unsigned bad = __ballot_sync(kWholeWarp, !isInvertible(diagonal)) >> (laneIndex() - lane);
    return __ffs(bad & (kWholeWarp >> (32 - N)));
  }
};

constexpr int kSmallThreads = 64;

// Enough registers for a row, and as many blocks as then fit.
template <class T>
constexpr int smallBlocks(int n) {
  const int rowWords = n * sizeof(T) / 4;
  return rowWords > 64 ? 4 : rowWords > 32 ? 8 : rowWords > 16 ? 12 : 16;
}

#define SMALL_KERNEL(name, N, dtype, T, Parameters) \
  KERNEL(name##N##_##dtype, kSmallThreads, smallBlocks<T>(N), Parameters<T>, name<N>)
#define SMALL_KERNELS(name, dtype, T, Parameters) \
  SMALL_KERNEL(name, 2, dtype, T, Parameters)     \
  SMALL_KERNEL(name, 4, dtype, T, Parameters)     \
  SMALL_KERNEL(name, 8, dtype, T, Parameters)     \
  SMALL_KERNEL(name, 16, dtype, T, Parameters)    \
  SMALL_KERNEL(name, 32, dtype, T, Parameters)
