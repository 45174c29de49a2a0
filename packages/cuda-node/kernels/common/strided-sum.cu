#include "axes.cuh"
#include "element.cuh"

// @arguments
template <class T>
struct StridedSumArguments {
  Axes<1> axes, summed;
  const T* input;
  T* out;
  bool accumulate;
  // 1, or 32 for a warp to each sum.
  Index lanes;
};

template <class T>
DEVICE void stridedSum(const StridedSumArguments<T>& args) {
  constexpr int kInFlight = 8;
  const int lane = threadIdx.x & (args.lanes - 1), laneBits = log2Exact(args.lanes);
  for (Index index = gridThread() >> laneBits; index < args.axes.size; index += gridThreads() >> laneBits) {
    Index origin[1] = {};
    args.axes.advance(index, origin);
    T sum = {};
    // In runs of 64, which keeps a long sum's error down.
    for (Index first = lane; first < args.summed.size; first += 64 * args.lanes) {
      T run = {};
      const Index end = least(args.summed.size, first + 64 * args.lanes);
      for (Index next = first; next < end; next += kInFlight * args.lanes) {
        T terms[kInFlight];
#pragma unroll
        for (int i = 0; i < kInFlight; i++) {
          Index at[1] = {origin[0]};
          if (next + i * args.lanes >= end) break;
          args.summed.advance(next + i * args.lanes, at);
          terms[i] = args.input[at[0]];
        }
#pragma unroll
        for (int i = 0; i < kInFlight && next + i * args.lanes < end; i++) run = run + terms[i];
      }
      sum = sum + run;
    }
    if (args.lanes > 1) sum = sumOverWarp(sum);
    if (lane == 0) args.out[index] = args.accumulate ? args.out[index] + sum : sum;
  }
}

// @kernels StridedSumArguments: stridedSum
#define STRIDED_SUM(dtype, T) KERNEL(stridedSum_##dtype, 256, 4, StridedSumArguments<T>, stridedSum)
FOR_MATRIX_DTYPES(STRIDED_SUM)
