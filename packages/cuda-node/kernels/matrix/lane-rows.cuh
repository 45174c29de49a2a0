// Triangles of up to N columns. Each lane holds one row in registers, and the triangle's own rows reach all
// lanes as broadcasts from shared memory, 16 bytes at a time. Every loop is unrolled, and stops within 4
// steps of `n`; from there to N the triangle must be the identity. Its diagonal holds reciprocals.
#pragma once

#include "element.cuh"

template <class T>
using Access = Run<T, 16 / sizeof(T)>;

// Calls visit(k, row[k]) for k below `count`, a constant once unrolled.
template <int N, class T, class Visit>
DEVICE void forPrefix(const T* row, int count, Visit visit) {
  constexpr int W = 16 / sizeof(T);
#pragma unroll
  for (int k = 0; k < N; k += W) {
    if (k + W <= count) {
      const Access<T> run = *reinterpret_cast<const Access<T>*>(row + k);
#pragma unroll
      for (int i = 0; i < W; i++) visit(k + i < N ? k + i : 0, run.at[i]);
    } else {
#pragma unroll
      for (int i = 0; i < W; i++) {
        if (k + i < count) visit(k + i < N ? k + i : 0, row[k + i]);
      }
    }
  }
}

template <int N, class T>
DEVICE void loadRow(T (&x)[N], const T* row) {
  forPrefix<N>(row, N, [&](int k, T value) { x[k] = value; });
}

// N is a multiple of an access.
template <int N, class T>
DEVICE void storeRow(T* row, const T (&x)[N]) {
  constexpr int W = 16 / sizeof(T);
#pragma unroll
  for (int k = 0; k < N; k += W) {
    Access<T> run;
#pragma unroll
    for (int i = 0; i < W; i++) run.at[i] = x[k + i];
    *reinterpret_cast<Access<T>*>(row + k) = run;
  }
}

DEVICE bool isPastEnd(int step, int n) { return step % 4 == 0 && step >= n; }

// x[c] = (x[c] - Σ x[k] · triangle[c][k]) / triangle[c][c], upwards.
template <int N, class T>
DEVICE void substituteForward(T (&x)[N], const T* triangle, int pitch, int n, bool conjugated = false) {
#pragma unroll
  for (int c = 0; c < N; c++) {
    if (isPastEnd(c, n)) break;
    T sums[2] = {x[c], {}};
    forPrefix<N>(triangle + c * pitch, c + 1, [&](int k, T entry) {
      entry = conjugate(entry, conjugated);
      if (k < c)
        addProduct(sums[k & 1], -x[k], entry);
      else
        x[c] = (c > 1 ? sums[0] + sums[1] : sums[0]) * entry;
    });
  }
}

// The same with the triangle's adjoint, downwards.
template <int N, class T>
DEVICE void substituteAdjoint(T (&x)[N], const T* triangle, int pitch, int n) {
#pragma unroll
  for (int c = N - 1; c >= 0; c--) {
    if ((c & ~3) >= n) continue;
    x[c] = x[c] * conjugate(triangle[c * pitch + c]);
    forPrefix<N>(triangle + c * pitch, c, [&](int k, T entry) { addProduct(x[k], -x[c], conjugate(entry)); });
  }
}

// The square root and its reciprocal, each refined once, so that a pivot that is exactly 0 comes out so.
template <class R>
DEVICE void rootAndReciprocal(R x, R& root, R& inverse) {
  inverse = rsqrt(x);
  root = x * inverse;
  root = fma(fma(-root, root, x), R(0.5) * inverse, root);
  inverse = fma(fma(-root, inverse, R(1)), inverse, inverse);
}

// Factors in place, with groups of N lanes; `row` is the lane's own, and only lanes that are `writers` write.
// Gives the first bad pivot's 1-based place, or 0, and the lane's own diagonal entry.
template <int N, class T>
DEVICE int factorRows(T* triangle, int pitch, int n, int row, bool writes, Real<T>& diagonal) {
  T x[N] = {};
  if (writes) loadRow(x, triangle + row * pitch);
  __syncwarp();
  int place = 0;
#pragma unroll
  for (int c = 0; c < N; c++) {
    if (isPastEnd(c, n)) break;
    T sums[2] = {x[c], {}};
    forPrefix<N>(triangle + c * pitch, c,
                 [&](int k, T entry) { addProduct(sums[k & 1], -x[k], conjugate(entry)); });
    const T sum = c > 1 ? sums[0] + sums[1] : sums[0];
    const Real<T> pivot = __shfl_sync(kWholeWarp, realPart(sum), c, N);
    if (place == 0 && !(pivot > 0 && isfinite(pivot))) place = c + 1;
    Real<T> root, inverse;
    rootAndReciprocal(pivot, root, inverse);
    x[c] = sum * inverse;
    if (row == c) diagonal = root;
    if (writes) triangle[row * pitch + c] = row == c ? fromReal<T>(inverse) : x[c];
    __syncwarp();
  }
  return place <= n ? place : 0;
}
