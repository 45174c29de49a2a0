// Matrices of up to N rows. A group of n threads takes one, and a block as many groups as fit, so that no
// size leaves most lanes idle.
#pragma once

#include "batch.cuh"
#include "lane-rows.cuh"

// How a stored triangle becomes the lower one in shared memory.
enum class Staging { kLower, kReversedAdjoint };

// @arguments
struct SmallBatch {
  MatrixBatch matrices;
  bool upper;
  // Of a block.
  Index groups;
  // The shared memory of a group, in elements: its triangle, factorRows' exchange, and then any rows of work.
  Index groupElements;
  // The threads from one group to the next. A broadcast costs half as much when each pair of lanes shares it.
  Index width;
  // ceil(65536 / width), to divide by it.
  Index widthReciprocal;
};

template <int N, class T>
struct LaneGroup {
  static constexpr int kPitch = paddedWidth<T>(N);
  int n, lane;
  // Spare threads follow a group, and touch no shared memory of their own.
  bool isMember;
  // Groups past the end repeat the last task, for the barriers' sake, and write no result.
  bool isReal;
  // The grid has a group for each task: in a loop, the compiler hoists enough addresses to spill the row.
  Index task;
  T* triangle;

  DEVICE LaneGroup(const SmallBatch& batch, Index tasks) : n(batch.matrices.n) {
    const int groups = batch.groups, group = threadIdx.x * int(batch.widthReciprocal) >> 16;
    lane = threadIdx.x - group * int(batch.width);
    isMember = group < groups && lane < n;
    lane = least(lane, n - 1);
    task = Index(blockIdx.x) * groups + group;
    isReal = isMember && task < tasks;
    task = least(task, tasks - 1);
    triangle = dynamicShared<T>() + least(group, groups - 1) * int(batch.groupElements);
  }

  DEVICE int rows() const { return (n + 1) & ~1; }
  DEVICE T* exchange() const { return triangle + rows() * kPitch; }
  DEVICE T* work() const { return exchange() + kExchangeRoom<T>; }

  // A lane reads a column, so that each load is one contiguous row. `adjust` makes the diagonal entry to
  // keep. True if it flagged the diagonal entry of any lane of the block.
  template <class Adjust>
  DEVICE bool stage(const T* matrix, bool upper, Staging staging, Adjust adjust) const {
    const bool reversed = staging == Staging::kReversedAdjoint, transposed = upper != reversed;
    const int first = upper ? 0 : lane + 1, count = !isMember ? 0 : upper ? lane : n - first;
    using Rows = std::conditional_t<(N > 32), unsigned long long, unsigned>;
    // The compiler makes several predicates at once from the bits of a word.
    const Rows wanted = count > 0 ? ((Rows(1) << count) - 1) << first : 0;
    const T* from = matrix + lane;
    T diagonal = conjugate(from[lane * n], transposed), column[N];
#pragma unroll
    for (int i = 0; i < N; i++, from = computedOnce(from + n)) {
      if (i % 8 == 0 && i >= n) break;
      if (wanted >> i & 1) column[i] = *from;
    }
    const int sign = reversed ? -1 : 1, step = computedOnce(sign * (transposed ? 1 : kPitch));
    T* to = triangle +
            computedOnce((reversed ? (n - 1) * (kPitch + 1) : 0) + sign * lane * (transposed ? kPitch : 1));
    T* const diagonalSlot = to + lane * step;
#pragma unroll
    for (int i = 0; i < N; i++, to = computedOnceInShared(to + step)) {
      if (i % 8 == 0 && i >= n) break;
      if (wanted >> i & 1) *to = conjugate(column[i], transposed);
    }
    const bool isFlagged = adjust(diagonal);
    if (isMember) *diagonalSlot = diagonal;
    return __syncthreads_or(isFlagged);
  }

  // Stages a matrix and factors it, as factorRows does.
  DEVICE int factor(const T* matrix, bool upper, Real<T> jitter, Real<T>& diagonal) const {
    stage(matrix, upper, Staging::kLower, [&](T& entry) {
      entry = fromReal<T>(realPart(entry) + jitter);
      return false;
    });
    return factorRows<N, WholeBlock>(triangle, kPitch, n, lane, isMember, exchange(), diagonal);
  }

  // Stages a factor for substitution. Gives the 1-based place of its first bad diagonal entry, or 0.
  DEVICE int stageFactor(const T* factor, bool upper, Staging staging) const {
    const bool anyIsBad = stage(factor, upper, staging, [](T& diagonal) {
      const bool isBad = !isInvertible(diagonal);
      diagonal = reciprocal(diagonal);
      return isBad;
    });
#pragma unroll 1
    for (int i = 0; anyIsBad && i < n; i++) {
      if (!isInvertible(factor[i * (n + 1)])) return i + 1;
    }
    return 0;
  }
};

// Enough registers for a row, and as many blocks of 128 threads as then fit.
template <class T>
constexpr int smallBlocks(int n) {
  const int rowWords = n * sizeof(T) / 4;
  return rowWords > 96 ? 2 : rowWords > 64 ? 3 : rowWords > 32 ? 4 : rowWords > 16 ? 6 : 8;
}

#define FOR_FUSED_SIZES(X, dtype, T) \
  X(4, dtype, T)                     \
  X(8, dtype, T)                     \
  X(16, dtype, T)                    \
  X(32, dtype, T)
#define FOR_SMALLEST_SIZES(X, dtype, T) \
  X(2, dtype, T)                        \
  X(4, dtype, T)                        \
  X(8, dtype, T)                        \
  X(16, dtype, T)                       \
  X(20, dtype, T)
// The sizes that every op has. src/ops/small-matrices.ts lists them too.
#define FOR_SMALL_SIZES(X)                      \
  FOR_SMALLEST_SIZES(X, float32, float)         \
  FOR_SMALLEST_SIZES(X, float64, double)        \
  FOR_SMALLEST_SIZES(X, complex64, Complex64)   \
  FOR_SMALLEST_SIZES(X, complex128, Complex128) \
  X(32, float32, float)                         \
  X(32, float64, double)                        \
  X(32, complex64, Complex64)                   \
  X(48, float32, float)

#define SMALL_KERNEL(name, N, dtype, T, Arguments) \
  KERNEL(name##N##_##dtype, 128, smallBlocks<T>(N), Arguments<T>, name<N>)
