// The whole multivariate loss in one launch, for small covariances that each have one vector.
#include "../losses/loss.cuh"
#include "small.cuh"

// @arguments
template <class T>
struct MultivariateArguments {
  SmallBatch batch;
  Reduction reduction;
  const T* input;
  const T* target;
  const T* covariance;
  T* grad;
  T* gradCovariance;
  double jitter, constant;
};

// (C⁻¹ - aaᵀ) / 2, where C⁻¹ = WᵀW for W = L⁻¹. Swapping row and column swaps only factors, so it is
// symmetric.
template <int N, class T>
DEVICE void storeGradients(const MultivariateArguments<T>& args, const LaneGroup<N, T>& group, T (&x)[N],
                           const T* solved, int place) {
  const int n = group.n, lane = group.lane;
#pragma unroll
  for (int i = 0; i < N; i++) x[i] = i < n ? x[i] : T(0);
  __syncthreads();
  if (group.isMember) storeRow(group.triangle + lane * group.kPitch, x);
  __syncthreads();
  if (!group.isReal) return;
  const GradientScale<T> scales(args.reduction);
  const T scale = scales.at(args.reduction, group.task), laneSolved = solved[lane];
  const auto scaled = [&](T value) { return place ? allNaN<T>() : scales.isVoid ? T(0) : scale * value; };
  args.grad[group.task * n + lane] = scaled(laneSolved);
#pragma unroll 2
  for (int i = 0; i < n; i++) {
    T sums[2] = {};
    forPrefix<N>(group.triangle + i * group.kPitch, N,
                 [&](int k, T entry) { addProduct(sums[k & 1], entry, x[k]); });
    args.gradCovariance[(group.task * n + i) * n + lane] =
        scaled(T(0.5) * fma(-solved[i], laneSolved, sums[0] + sums[1]));
  }
}

template <int N, class T>
DEVICE void multivariateGaussianNllLoss(const MultivariateArguments<T>& args) {
  const LaneGroup<N, T> group(args.batch, args.batch.matrices.count);
  const int n = group.n, lane = group.lane;
  T* const vector = group.work();
  T* const logarithms = vector + group.kPitch;
  if (group.isMember) vector[lane] = args.input[group.task * n + lane] - args.target[group.task * n + lane];
  T diagonal;
  const int place = group.factor(args.covariance + group.task * n * n, false, args.jitter, diagonal);
  if (group.isMember) logarithms[lane] = log(diagonal);
  const bool isLeader = group.isReal && lane == 0;
  if (isLeader) args.batch.matrices.report(group.task, place);
  __syncthreads();

  // The leader solves for the residual, and then every lane for its column of the identity.
  double loss = 0;
  T x[N];
#pragma unroll 1
  for (int pass = !isLeader; pass < (args.grad ? 2 : 1); pass++) {
#pragma unroll
    for (int i = 0; i < N; i++) x[i] = pass == 0 && i < n ? vector[i] : T(i == lane);
    substituteForward(x, group.triangle, group.kPitch, n);
    if (pass == 1) break;
    T sum = 0;
#pragma unroll
    for (int i = 0; i < N; i++) {
      if (i < n) sum += fma(T(0.5) * x[i], x[i], logarithms[i]);
    }
    loss = place ? notANumber<double>() : sum + args.constant;
    if (T* losses = args.reduction.template unreducedLoss<T>()) losses[group.task] = T(loss);
    if (!args.grad) break;
    substituteAdjoint(x, group.triangle, group.kPitch, n);
    storeRow(vector, x);
  }
  if (args.grad) storeGradients(args, group, x, vector, place);
  double failures = place != 0;
  if (args.reduction.wantsSum() && gridSum(args.reduction.sums, loss, failures))
    args.reduction.template storeSum<T>(loss, 0, failures > 0);
}

// @kernels MultivariateArguments: multivariateGaussianNllLoss
#define MULTIVARIATE(N, dtype, T) \
  SMALL_KERNEL(multivariateGaussianNllLoss, N, dtype, T, MultivariateArguments)
FOR_FUSED_SIZES(MULTIVARIATE, float32, float)
FOR_FUSED_SIZES(MULTIVARIATE, float64, double)
