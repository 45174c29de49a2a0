// Triangles of up to N columns. Each lane holds one row in registers, and the triangle's own rows reach all
// lanes as broadcasts from shared memory, 16 bytes at a time. Every loop is unrolled, and stops within 2
// steps of `n`; whatever lies in the rows from `n` on reaches no column before it. A triangle's diagonal
// holds reciprocals.
#pragma once

#include "../common/element.cuh"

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

DEVICE bool isPastEnd(int step, int n) { return step % 2 == 0 && step >= n; }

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
    if (c >= n) continue;
    x[c] = x[c] * conjugate(triangle[c * pitch + c]);
    forPrefix<N>(triangle + c * pitch, c, [&](int k, T entry) { addProduct(x[k], -x[c], conjugate(entry)); });
  }
}

DEVICE float firstRsqrt(float x) { return approximateRsqrt(x); }

// The hardware's estimate reads only the high word, and takes a subnormal as 0.
DEVICE double firstRsqrt(double x) {
  const bool isSubnormal = x > 0 && x < 0x1p-1022;
  const int high = isSubnormal ? __double2hiint(x * 0x1p64) : __double2hiint(x);
  return __hiloint2double(
      __double2hiint(approximateRsqrt(__hiloint2double(high, 0))) + (isSubnormal ? 32 << 20 : 0), 0);
}

// The square root and its reciprocal, refined until exact results are exact, so that a singular matrix of
// small integers meets a pivot of 0, as it does in LAPACK. No branch, so that other work can fill its
// latency.
template <class R>
DEVICE void rootAndReciprocal(R x, R& root, R& inverse) {
  inverse = firstRsqrt(x);
  R half = R(0.5) * inverse;
  root = x * inverse;
  if constexpr (sizeof(R) == 8) {
    const R error = fma(-root, half, R(0.5));
    root = fma(root, error, root);
    half = fma(half, error, half);
    inverse = half + half;
  }
  root = fma(fma(-root, root, x), half, root);
  inverse = fma(fma(-root, inverse, R(1)), inverse, inverse);
}

// The elements that factorRows exchanges values through: four, in an odd number of accesses.
template <class T>
constexpr int kExchangeRoom = (sizeof(T) == 4   ? 1
                               : sizeof(T) == 8 ? 3
                                                : 5) *
                              16 / sizeof(T);

// Factors in place. `row` is the lane's own; one that is no member only keeps the barriers. Gives the first
// bad pivot's place as MatrixBatch::report takes it, and the lane's own diagonal entry. While a pivot's root
// is found, the lanes sum all of the next column but its last term, so the chain from pivot to pivot is
// short.
template <int N, class T, class Barrier>
DEVICE int factorRows(T* triangle, int pitch, int n, int row, bool isMember, T* exchange, Real<T>& diagonal,
                      Barrier barrier) {
  T x[N] = {};
  if (isMember) loadRow(x, triangle + row * pitch);
  Real<T> lanePivot = 1, root, inverse;
#pragma unroll
  for (int c = 0; c < N; c++) {
    if (isPastEnd(c, n)) break;
    T* const heads = exchange + c % 2 * 2;
    if (isMember && unsigned(row - c) < 2) heads[row - c] = x[c];
    barrier();
    const Run<T, 2> head = *reinterpret_cast<const Run<T, 2>*>(heads);
    if (row == c) lanePivot = realPart(head.at[0]);
    rootAndReciprocal(realPart(head.at[0]), root, inverse);
    x[c] = x[c] * inverse;
    if (c + 1 < N) {
      const int next = c + 1 < N ? c + 1 : 0;
      // A row past the last pair is not the triangle's.
      const T* const nextRow = triangle + (isPastEnd(next, n) ? c : next) * pitch;
      T sums[2] = {x[next], {}};
      forPrefix<N>(nextRow, c, [&](int k, T entry) { addProduct(sums[k & 1], -x[k], conjugate(entry)); });
      x[next] = c > 1 ? sums[0] + sums[1] : sums[0];
      addProduct(x[next], -x[c], conjugate(head.at[1] * inverse));
    }
    if (isMember) triangle[row * pitch + c] = row == c ? fromReal<T>(inverse) : x[c];
  }
  // A bad pivot leaves NaN in its reciprocal and in every later one. One that is not finite is marked apart.
  if (isMember && !isfinite(lanePivot)) triangle[row * (pitch + 1)] = fromReal<T>(INFINITY);
  diagonal = sqrt(lanePivot);
  barrier();
  const auto reciprocalAt = [&](int c) { return realPart(triangle[c * (pitch + 1)]); };
  if (isfinite(reciprocalAt(least(n, N) - 1))) return 0;
  int c = 0;
#pragma unroll 1
  while (isfinite(reciprocalAt(c))) c++;
  return isnan(reciprocalAt(c)) ? c + 1 : -(c + 1);
}
