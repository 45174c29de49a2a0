// The backwards of the Cholesky family in one launch, for small matrices. They take the steps that core
// composes for large ones, with a column in each lane's registers. Steps that repeat are loops, to keep the
// code short.
#include "small.cuh"

// @arguments
template <class T>
struct FactorGradientArguments {
  SmallBatch batch;
  const T* factor;
  const T* gradOutput;
  T* out;
};

// Replaces the matrix M, whose column this lane holds, with mix(i, M[i][lane], conj(M[lane][i])).
template <int N, class T, class Mix>
DEVICE void mixWithAdjoint(const LaneGroup<N, T>& group, T (&x)[N], Mix mix) {
  __syncthreads();
  if (group.isMember) storeRow(group.work() + group.lane * group.kPitch, x);
  __syncthreads();
#pragma unroll
  for (int i = 0; i < N; i++)
    x[i] = i < group.n ? mix(i, x[i], conjugate(group.work()[i * group.kPitch + group.lane])) : T{};
}

template <int N, class T>
DEVICE void loadColumn(T (&x)[N], const T* from, int step, int first, int end) {
#pragma unroll
  for (int i = 0; i < N; i++) x[i] = i >= first && i < end ? from[i * step] : T{};
}

// A factor's gradient: -x in the triangle in use, and 0 in the other.
template <int N, class T>
DEVICE void storeNegatedTriangle(const LaneGroup<N, T>& group, const T (&x)[N], T* out, bool upper,
                                 int place) {
  out += group.task * group.n * group.n + group.lane;
#pragma unroll
  for (int i = 0; i < N; i++) {
    if (i < group.n)
      out[i * group.n] = place ? allNaN<T>() : (upper ? i <= group.lane : i >= group.lane) ? -x[i] : T{};
  }
}

template <int N, class T>
DEVICE void choleskyBackward(const FactorGradientArguments<T>& args) {
  const LaneGroup<N, T> group(args.batch, args.batch.matrices.count);
  const int n = group.n, lane = group.lane;
  const bool upper = args.batch.upper;
  const T* factor = args.factor + group.task * n * n;
  const int place = group.stageFactor(factor, upper, Staging::kLower);
  T x[N];
  loadColumn(x, args.gradOutput + group.task * n * n + lane * (upper ? n : 1), upper ? 1 : n, lane, n);
  // x becomes Lᴴ x. Row k is the first to touch x[k], so it works in place.
#pragma unroll
  for (int k = 0; k < N; k++) {
    if (k >= n) break;
    const T given = conjugate(x[k], upper);
    x[k] = conjugate(factor[k * (n + 1)], !upper) * given;
    forPrefix<N>(group.triangle + k * group.kPitch, k,
                 [&](int i, T entry) { addProduct(x[i], conjugate(entry), given); });
  }
#pragma unroll 1
  for (int step = 0;; step++) {
    // Half the lower triangle, mirrored; then the adjoint; then the Hermitian part.
    mixWithAdjoint(group, x, [&](int i, T direct, T mirrored) {
      if (step == 1) return mirrored;
      return (step == 2 || i == lane ? direct + mirrored
              : i > lane             ? direct
                                     : mirrored) *
             Real<T>(step == 0 && i == lane ? 0.25 : 0.5);
    });
    if (step == 2) break;
    substituteAdjoint(x, group.triangle, group.kPitch, n);
  }
#pragma unroll
  for (int i = 0; i < N; i++) {
    if (group.isReal && i < n) args.out[group.task * n * n + i * n + lane] = place ? allNaN<T>() : x[i];
  }
}

template <int N, class T>
DEVICE void choleskyInverseBackward(const FactorGradientArguments<T>& args) {
  const LaneGroup<N, T> group(args.batch, args.batch.matrices.count);
  const int n = group.n;
  const int place = group.stageFactor(args.factor + group.task * n * n, args.batch.upper, Staging::kLower);
  T x[N];
  loadColumn(x, args.gradOutput + group.task * n * n + group.lane, n, 0, n);
#pragma unroll 1
  for (int step = 0; step < 2; step++) {
    mixWithAdjoint(group, x,
                   [&](int, T direct, T mirrored) { return step == 0 ? direct + mirrored : mirrored; });
    substituteForward(x, group.triangle, group.kPitch, n);
  }
  substituteAdjoint(x, group.triangle, group.kPitch, n);
  if (args.batch.upper) mixWithAdjoint(group, x, [](int, T, T mirrored) { return mirrored; });
  if (!group.isReal) return;
  if (group.lane == 0) args.batch.matrices.report(group.task, place);
  storeNegatedTriangle(group, x, args.out, args.batch.upper, place);
}

// @arguments
template <class T>
struct SolveGradientsArguments {
  SmallBatch batch;
  const T* factor;
  const T* gradOutput;
  const T* rhs;
  T* out;
  T* gradRhs;
  Index columns;
};

// The columns of rhs and of gradOutput are solved side by side, and kept after each of the two passes.
template <int N, class T>
DEVICE void choleskySolveBackward(const SolveGradientsArguments<T>& args) {
  const LaneGroup<N, T> group(args.batch, args.batch.matrices.count);
  const int n = group.n, lane = group.lane, columns = args.columns, vectors = 2 * columns;
  const bool upper = args.batch.upper;
  const int place = group.stageFactor(args.factor + group.task * n * n, upper, Staging::kLower);
  T* const whitened = group.work();
  T* const solved = whitened + vectors * group.kPitch;
  T x[N];
#pragma unroll 1
  for (int vector = lane; group.isReal && vector < vectors; vector += n) {
    const bool isGradient = vector >= columns;
    const Index origin = group.task * n * columns + (isGradient ? vector - columns : vector);
    loadColumn(x, (isGradient ? args.gradOutput : args.rhs) + origin, columns, 0, n);
    substituteForward(x, group.triangle, group.kPitch, n);
    // Each is filed under its partner, with which it is multiplied.
    storeRow(whitened + (isGradient ? vector - columns : vector + columns) * group.kPitch, x);
    substituteAdjoint(x, group.triangle, group.kPitch, n);
    storeRow(solved + vector * group.kPitch, x);
#pragma unroll
    for (int i = 0; i < N; i++) {
      if (isGradient && i < n) args.gradRhs[origin + i * columns] = place ? allNaN<T>() : x[i];
    }
  }
  __syncthreads();
  if (!group.isReal) return;
#pragma unroll
  for (int i = 0; i < N; i++) x[i] = T{};
#pragma unroll 1
  for (int at = 0; at < vectors * group.kPitch; at += group.kPitch) {
    const T laneEntry = conjugate((upper ? solved : whitened)[at + lane]);
    forPrefix<N>((upper ? whitened : solved) + at, N,
                 [&](int i, T entry) { addProduct(x[i], entry, laneEntry); });
  }
  if (lane == 0) args.batch.matrices.report(group.task, place);
  storeNegatedTriangle(group, x, args.out, upper, place);
}

// @kernels FactorGradientArguments: choleskyBackward choleskyInverseBackward
// @kernels SolveGradientsArguments: choleskySolveBackward
#define GRADIENTS(N, dtype, T)                                                \
  SMALL_KERNEL(choleskyBackward, N, dtype, T, FactorGradientArguments)        \
  SMALL_KERNEL(choleskyInverseBackward, N, dtype, T, FactorGradientArguments) \
  SMALL_KERNEL(choleskySolveBackward, N, dtype, T, SolveGradientsArguments)
#define ALL_SIZES(dtype, T) FOR_FUSED_SIZES(GRADIENTS, dtype, T)
FOR_MATRIX_DTYPES(ALL_SIZES)
