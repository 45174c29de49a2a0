// Small matrices. Larger inverses are the tiled solve on an identity, then the tiled product.
// With both axes reversed, Lᴴ is a lower triangle with inverse Z, and A⁻¹ is Z Zᴴ. Inverting Lᴴ rather than L
// bounds the residual that the product needs, as LAPACK's order does.
#include "matrix/small.cuh"

template <class T>
struct SmallInverse {
  SmallBatch batch;
  const T* factors;
  T* out;
};

// Σ row[k] · conj(own[k]). Swapping the two gives exactly the conjugate, so the result needs no mirroring.
template <int N, class T>
DEVICE T hermitianDot(const T* row, const T (&own)[N], int count) {
  Real<T> sums[4] = {};
  forPrefix<N>(row, count, [&](int k, T entry) {
    if constexpr (kIsComplex<T>) {
      addProduct(sums[0], entry.re, own[k].re);
      addProduct(sums[1], entry.im, own[k].im);
      addProduct(sums[2], entry.im, own[k].re);
      addProduct(sums[3], entry.re, own[k].im);
    } else {
      addProduct(sums[k & 1], entry, own[k]);
    }
  });
  if constexpr (kIsComplex<T>)
    return {sums[0] + sums[1], sums[2] - sums[3]};
  else
    return sums[0] + sums[1];
}

template <int N, class T>
DEVICE void choleskyInverseSmall(const SmallInverse<T>& p) {
  const LaneGroup<N, T> group(p.batch, p.batch.count);
  const int n = group.n, lane = group.lane;
  const Index matrix = group.task;
  const int place = group.stageFactor(p.factors + matrix * n * n, p.batch.upper, Staging::kReversedAdjoint);
  T x[N];
#pragma unroll
  for (int c = 0; c < N; c++) x[c] = fromReal<T>(c == lane);
  substituteForward(x, group.triangle, group.kPitch, n);
  __syncthreads();
#pragma unroll
  for (int c = 0; c < N; c++) {
    if (isPastEnd(c, n)) break;
    if (group.isMember) group.triangle[c * group.kPitch + lane] = x[c];
  }
  __syncthreads();
  if (!group.isReal) return;
  loadRow(x, group.triangle + lane * group.kPitch);
  if (lane == 0) p.batch.report(matrix, place);
  T* last = p.out + (matrix + 1) * n * n - 1 - lane;
#pragma unroll
  for (int i = 0; i < N; i++) {
    if (isPastEnd(i, n)) break;
    const T value = hermitianDot(group.triangle + i * group.kPitch, x, i + 1);
    if (i < n) last[-i * n] = place ? poison<T>() : value;
  }
}

#define SMALL_INVERSE(N, dtype, T) SMALL_KERNEL(choleskyInverseSmall, N, dtype, T, SmallInverse)
FOR_SMALL_SIZES(SMALL_INVERSE)
