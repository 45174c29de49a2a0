// The rows that linearCrossEntropy skips may hold NaN, which must not reach the projection's gradient.
#include "../common/pack.cuh"

// @arguments
struct FindSkippedArguments {
  // It starts on a pack.
  const bool* areSkipped;
  Index rows, distance;
  // Gets `distance` if any row is skipped, and otherwise 0.
  Index* shift;
};

// One block.
DEVICE void findSkipped(const FindSkippedArguments& args) {
  const Index packs = args.rows / 16;
  unsigned found = 16 * packs + threadIdx.x < args.rows && args.areSkipped[16 * packs + threadIdx.x];
#pragma unroll 8
  for (Index i = threadIdx.x; i < packs; i += blockDim.x) {
    const uint4 flags = reinterpret_cast<const uint4*>(args.areSkipped)[i];
    found |= flags.x | flags.y | flags.z | flags.w;
  }
  found = __syncthreads_or(found);
  if (threadIdx.x == 0) *args.shift = found ? args.distance : 0;
}

// @arguments
template <class T>
struct CountedRowsArguments {
  const T* input;
  // It may be the input.
  T* out;
  const bool* areSkipped;
  Index rows, features;
  // The threads that share a row: a power of two.
  Index lanes;
  // If it is not null and holds 0, no row is skipped, and no copy is needed.
  const Index* shift;
};

// A copy with zeros for the rows that are skipped.
template <class Unit, class T>
DEVICE void copyCountedRows(const CountedRowsArguments<T>& args) {
  constexpr int kInFlight = 4;
  const int lanes = args.lanes, laneBits = log2Exact(lanes);
  const Index units = args.features * sizeof(T) / sizeof(Unit);
  for (Index row = gridThread() >> laneBits; row < args.rows; row += gridThreads() >> laneBits) {
    const bool isSkipped = args.areSkipped[row];
    if (!isSkipped && args.out == args.input) continue;
    const Unit* from = reinterpret_cast<const Unit*>(args.input) + row * units;
    Unit* to = reinterpret_cast<Unit*>(args.out) + row * units;
    for (Index first = threadIdx.x & (lanes - 1); first < units; first += kInFlight * lanes) {
      Unit held[kInFlight];
#pragma unroll
      for (int i = 0; i < kInFlight; i++)
        held[i] = !isSkipped && first + i * lanes < units ? from[first + i * lanes] : Unit{};
#pragma unroll
      for (int i = 0; i < kInFlight; i++) {
        if (first + i * lanes < units) to[first + i * lanes] = held[i];
      }
    }
  }
}

template <class T>
DEVICE void countedRows(const CountedRowsArguments<T>& args) {
  if (args.shift && *args.shift == 0) return;
  if (isAligned(args.input) && isAligned(args.out) && args.features % kPack<T> == 0)
    copyCountedRows<uint4>(args);
  else
    copyCountedRows<T>(args);
}

// @kernels FindSkippedArguments: linearFindSkipped
// @kernels CountedRowsArguments: linearCountedRows
KERNEL(linearFindSkipped_any, 1024, 1, FindSkippedArguments, findSkipped)
#define COUNTED_ROWS(dtype, T) KERNEL(linearCountedRows_##dtype, 256, 4, CountedRowsArguments<T>, countedRows)
FOR_REAL_DTYPES(COUNTED_ROWS)
