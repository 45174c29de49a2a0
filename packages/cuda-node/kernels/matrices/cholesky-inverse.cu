// Matrices that fit in shared memory. inverse-tiles.cu has the larger ones. With both axes reversed, Lᴴ is a
// lower triangle with inverse Z, and A⁻¹ is Z Zᴴ. Inverting Lᴴ rather than L bounds the residual that the
// product needs, as LAPACK's order does.
#include "packed.cuh"
#include "small.cuh"

// @arguments
template <class T>
struct SmallInverseArguments {
  SmallBatch batch;
  const T* factor;
  T* out;
};

// Σ row[k] · conj(other[k]). Swapping the two gives exactly the conjugate, so the result needs no mirroring.
template <int N, class T>
DEVICE T hermitianDot(const T* row, const T (&other)[N], int count) {
  Real<T> sums[4] = {};
  forPrefix<N>(row, count, [&](int k, T entry) {
    if constexpr (kIsComplex<T>) {
      addProduct(sums[0], entry.re, other[k].re);
      addProduct(sums[1], entry.im, other[k].im);
      addProduct(sums[2], entry.im, other[k].re);
      addProduct(sums[3], entry.re, other[k].im);
    } else {
      addProduct(sums[k & 1], entry, other[k]);
    }
  });
  if constexpr (kIsComplex<T>)
    return {sums[0] + sums[1], sums[2] - sums[3]};
  else
    return sums[0] + sums[1];
}

template <int N, class T>
DEVICE void choleskyInverseSmall(const SmallInverseArguments<T>& args) {
  const LaneGroup<N, T> group(args.batch, args.batch.matrices.count);
  const int n = group.n, lane = group.lane;
  const Index matrix = group.task;
  const int place =
      group.stageFactor(args.factor + matrix * n * n, args.batch.upper, Staging::kReversedAdjoint);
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
  if (lane == 0) args.batch.matrices.report(matrix, place);
  T* last = args.out + (matrix + 1) * n * n - 1 - lane;
#pragma unroll
  for (int i = 0; i < N; i++) {
    if (isPastEnd(i, n)) break;
    const T value = hermitianDot(group.triangle + i * group.kPitch, x, i + 1);
    if (i < n) last[-i * n] = place ? allNaN<T>() : value;
  }
}

// Each square of the triangle becomes the transpose of Z's square there. A band is needed only for its own
// band of Z, and a square only for those to its left, so this works in place.
template <class T>
DEVICE void invertPacked(const PackedTriangle<T>& z) {
  const int thread = threadIdx.x;
#pragma unroll 1
  for (int band = 0; band < z.bands; band++) {
    __syncthreads();
#pragma unroll 1
    for (int first = 0; first < band; first += z.warps) {
      const int column = first + warpIndex();
      BandProduct<T, z.kPitch> product;
#pragma unroll 1
      for (int k = column; k < band; k++) product.add(z.square(k, column), z.square(band, k), false);
      __syncthreads();
      if (column < band) product.update(z.square(band, column), [](T, T sum) { return -sum; });
    }
    __syncthreads();
    T* const row = z.segment(band * kBand + thread % kBand, thread / kBand);
    T x[kBand];
#pragma unroll
    for (int i = 0; i < kBand; i++) x[i] = fromReal<T>(i == thread % kBand);
    if (thread / kBand < band) loadRow(x, row);
    if (thread / kBand <= band) substituteForward(x, z.square(band, band), z.kPitch, z.n - band * kBand);
    __syncthreads();
    if (thread / kBand <= band) storeRow(row, x);
  }
  __syncthreads();
}

// The lower triangle of Z Zᴴ, in place too: from the last square to the first, as each needs no later one.
template <class T>
DEVICE void multiplyPacked(const PackedTriangle<T>& z) {
  int band = z.bands - 1, column = band - warpIndex();
#pragma unroll 1
  for (int left = z.bands * (z.bands + 1) / 2; left > 0; left -= z.warps, column -= z.warps) {
    while (column < 0 && band > 0) column += band--;
    BandProduct<T, z.kPitch, true> product;
#pragma unroll 1
    for (int k = 0; k <= column; k++) product.add(z.square(band, k), z.square(column, k), true);
    __syncthreads();
    if (column >= 0) product.update(z.square(band, column), [](T, T sum) { return sum; });
  }
  __syncthreads();
}

// `input` is the reversed Lᴴ, and `out` is reversed too.
template <class T>
DEVICE void choleskyInversePacked(const PackedArguments<T>& args) {
  __shared__ int failure;
  const PackedTriangle<T> z(args.batch.n);
  const int thread = threadIdx.x;
  if (thread == 0) failure = z.n + 1;
  z.stage(args.input.at(blockIdx.x, 0, 0));
  __syncthreads();
  if (thread < z.n) {
    if (!isInvertible(z.diagonal(thread))) atomicMin(&failure, z.n - thread);
    z.diagonal(thread) = reciprocal(z.diagonal(thread));
  }
  invertPacked(z);
  multiplyPacked(z);
  const int place = failure <= z.n ? failure : 0;
  if (thread == 0) args.batch.report(blockIdx.x, place);
  const bool isConjugate = args.input.isConjugate;
  z.store(args.out.at(blockIdx.x, 0, 0), [&](T cell, int row, int column) {
    return place           ? allNaN<T>()
           : row == column ? fromReal<T>(realPart(cell))
                           : conjugate(cell, (column > row) != isConjugate);
  });
}

// @kernels PackedArguments: choleskyInversePacked
#define PACKED_INVERSE(dtype, T) PACKED_KERNEL(choleskyInversePacked, dtype, T)
FOR_MATRIX_DTYPES(PACKED_INVERSE)

// @kernels SmallInverseArguments: choleskyInverseSmall
#define SMALL_INVERSE(N, dtype, T) SMALL_KERNEL(choleskyInverseSmall, N, dtype, T, SmallInverseArguments)
FOR_SMALL_SIZES(SMALL_INVERSE)
