#include "common/axes.cuh"
#include "matrix/element.cuh"

template <class T>
struct Gather {
  Axes<1> kept, summed;
  const T* input;
  T* out;
  Index accumulates;
  // 1, or 32 for a warp to each sum.
  Index lanes;
};

template <class T>
DEVICE void gather(const Gather<T>& p) {
  const int lane = threadIdx.x & (p.lanes - 1), laneBits = log2Exact(p.lanes);
  for (Index index = gridThread() >> laneBits; index < p.kept.size; index += gridThreads() >> laneBits) {
    Index origin[1] = {};
    p.kept.advance(index, origin);
    T sum = {};
    // In runs of 64, which keeps a long sum's error down.
    for (Index first = lane; first < p.summed.size; first += 64 * p.lanes) {
      T run = {};
      for (Index i = first; i < least(p.summed.size, first + 64 * p.lanes); i += p.lanes) {
        Index at[1] = {origin[0]};
        p.summed.advance(i, at);
        run = run + p.input[at[0]];
      }
      sum = sum + run;
    }
    if (p.lanes > 1) sum = sumOverWarp(sum);
    if (lane == 0) p.out[index] = p.accumulates ? p.out[index] + sum : sum;
  }
}

#define GATHER(dtype, T) KERNEL(gather_##dtype, 256, 4, Gather<T>, gather)
FOR_MATRIX_DTYPES(GATHER)
