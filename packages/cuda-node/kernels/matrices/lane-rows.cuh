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

// The square root and its reciprocal, refined until exact results are exact, so that a singular matrix of
// small integers meets a pivot of 0, as it does in LAPACK. No branch, so that other work can fill its
// latency.
template <class R>
DEVICE void rootAndReciprocal(R x, R& root, R& inverse) {
  inverse = approximateRsqrt(x);
  if constexpr (sizeof(R) == 8) {
    // The estimate has so few bits that its square is exact, and one step of third order then rounds well.
    const R error = fma(-x, inverse * inverse, R(1));
    inverse = fma(inverse * error, fma(error, R(0.375), R(0.5)), inverse);
  }
  root = x * inverse;
  root = fma(fma(-root, root, x), R(0.5) * inverse, root);
  if constexpr (sizeof(R) == 4) inverse = fma(fma(-root, inverse, R(1)), inverse, inverse);
}

// The elements that factorRows exchanges values through: four, in an odd number of accesses.
template <class T>
constexpr int kExchangeRoom = (sizeof(T) == 4   ? 1
                               : sizeof(T) == 8 ? 3
                                                : 5) *
                              16 / sizeof(T);

// A positive, finite, normal number.
DEVICE bool isUsualPivot(float x) { return __float_as_uint(x) - 0x00800000u < 0x7f000000u; }
DEVICE bool isUsualPivot(double x) { return unsigned(__double2hiint(x)) - 0x00100000u < 0x7fe00000u; }

// One thread's slow way on from column `first`, which takes subnormal pivots too. In place of its reciprocal,
// a bad pivot leaves NaN, or an infinity if it is not finite.
template <class T>
DEVICE void finishFactor(T* triangle, int pitch, int n, int first) {
#pragma unroll 1
  for (int c = first; c < n; c++) {
    Real<T> inverse = 0;
#pragma unroll 1
    for (int row = c; row < n; row++) {
      T sum = triangle[row * pitch + c];
#pragma unroll 1
      for (int k = 0; k < c; k++)
        addProduct(sum, -triangle[row * pitch + k], conjugate(triangle[c * pitch + k]));
      if (row == c) {
        const Real<T> pivot = realPart(sum);
        const bool isSmall = pivot < 1;
        Real<T> root;
        rootAndReciprocal(isSmall ? pivot * Real<T>(0x1p64) : pivot, root, inverse);
        inverse = !isfinite(pivot) ? INFINITY
                  : !(pivot > 0)   ? NAN
                  : isSmall        ? inverse * Real<T>(0x1p32)
                                   : inverse;
      }
      triangle[row * pitch + c] = row == c ? fromReal<T>(inverse) : sum * inverse;
      if (!isfinite(inverse)) return;
    }
  }
}

// The threads that call factorRows together.
struct WholeBlock {
  DEVICE static void sync() { __syncthreads(); }
  DEVICE static bool syncAny(bool flag) { return __syncthreads_or(flag); }
};
struct OneWarp {
  DEVICE static void sync() { __syncwarp(); }
  DEVICE static bool syncAny(bool flag) { return __syncwarp(), __any_sync(kWholeWarp, flag); }
};

// Factors in place. `row` is the lane's own; one that is no member only keeps the barriers. Gives the first
// bad pivot's place as MatrixBatch::report takes it, and the lane's own diagonal entry. While a pivot's root
// is found, the lanes sum all of the next column but its last term, so the chain from pivot to pivot is
// short.
template <int N, class Team, class T>
DEVICE int factorRows(T* triangle, int pitch, int n, int row, bool isMember, T* exchange, Real<T>& diagonal) {
  T x[N] = {};
  T* const laneRow = triangle + row * pitch;
  if (isMember) loadRow(x, laneRow);
  // The columns before the first unusual pivot. The rest are left as they are, for finishFactor.
  int usual = 0;
  bool isUsual = true;
  Real<T> pivot = 1, unused;
#pragma unroll
  for (int c = 0; c < N; c++) {
    if (isPastEnd(c, n)) break;
    T* const heads = exchange + c % 2 * 2;
    if (isMember && unsigned(row - c) < 2) heads[row - c] = x[c];
    Team::sync();
    const Run<T, 2> head = *reinterpret_cast<const Run<T, 2>*>(heads);
    isUsual &= isUsualPivot(realPart(head.at[0]));
    if (isUsual) usual = c + 1;
    Real<T> inverse;
    rootAndReciprocal(realPart(head.at[0]), unused, inverse);
    x[c] = x[c] * inverse;
    if (row == c) pivot = realPart(head.at[0]);
    if (c + 1 < N) {
      const int next = c + 1 < N ? c + 1 : 0;
      // A row past the last pair is not the triangle's.
      const T* const nextRow = triangle + (isPastEnd(next, n) ? c : next) * pitch;
      T sums[2] = {x[next], {}};
      forPrefix<N>(nextRow, c, [&](int k, T entry) { addProduct(sums[k & 1], -x[k], conjugate(entry)); });
      x[next] = c > 1 ? sums[0] + sums[1] : sums[0];
      addProduct(x[next], -x[c], conjugate(head.at[1] * inverse));
    }
    const T entry = row == c ? fromReal<T>(inverse) : x[c];
    if (isMember & isUsual) laneRow[c] = entry;
  }
  rootAndReciprocal(pivot, diagonal, unused);
  n = least(n, N);
  if (!Team::syncAny(usual < n)) return 0;

  if (isMember && row == 0) finishFactor(triangle, pitch, n, usual);
  Team::sync();
  int failure = 0;
#pragma unroll 1
  for (int c = usual; c < n && !failure; c++) {
    const Real<T> inverse = realPart(triangle[c * (pitch + 1)]);
    if (row == c) diagonal = 1 / inverse;
    if (!isfinite(inverse)) failure = isnan(inverse) ? c + 1 : -(c + 1);
  }
  Team::sync();
  return failure;
}
