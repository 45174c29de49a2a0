// The whole multivariate loss in one launch, for small covariances that each have one vector.
#include "common/loss.cuh"
#include "matrix/small.cuh"

template <class T>
struct Multivariate {
  SmallBatch batch;
  Reduction reduction;
  const T* input;
  const T* target;
  const T* covariances;
  T* grad;
  T* gradCovariance;
  double jitter, constant;
};

// (C⁻¹ - aaᵀ) / 2, where C⁻¹ = WᵀW for W = L⁻¹. Swapping row and column swaps only factors, so it is
// symmetric.
template <int N, class T>
DEVICE void storeGradients(const Multivariate<T>& p, const LaneGroup<N, T>& group, T (&x)[N], const T* solved,
                           int place) {
  const int n = group.n, lane = group.lane;
#pragma unroll
  for (int i = 0; i < N; i++) x[i] = i < n ? x[i] : T(0);
  __syncthreads();
  if (group.isMember) storeRow(group.triangle + lane * group.kPitch, x);
  __syncthreads();
  if (!group.isReal) return;
  const GradientScale<T> scales(p.reduction);
  const T scale = scales.at(p.reduction, group.task), own = solved[lane];
  const auto scaled = [&](T value) { return place ? poison<T>() : scales.isVoid ? T(0) : scale * value; };
  p.grad[group.task * n + lane] = scaled(own);
#pragma unroll 2
  for (int i = 0; i < n; i++) {
    T sums[2] = {};
    forPrefix<N>(group.triangle + i * group.kPitch, N,
                 [&](int k, T entry) { addProduct(sums[k & 1], entry, x[k]); });
    p.gradCovariance[(group.task * n + i) * n + lane] =
        scaled(T(0.5) * fma(-solved[i], own, sums[0] + sums[1]));
  }
}

template <int N, class T>
DEVICE void multivariateGaussianNllLoss(const Multivariate<T>& p) {
  const LaneGroup<N, T> group(p.batch, p.batch.count);
  const int n = group.n, lane = group.lane;
  T* const vector = group.work();
  T* const logarithms = vector + group.kPitch;
  if (group.isMember) vector[lane] = p.input[group.task * n + lane] - p.target[group.task * n + lane];
  T diagonal;
  const int place = group.factor(p.covariances + group.task * n * n, false, p.jitter, diagonal);
  if (group.isMember) logarithms[lane] = log(diagonal);
  const bool isLeader = group.isReal && lane == 0;
  if (isLeader) p.batch.report(group.task, place);
  __syncthreads();

  // The leader solves for the residual, and then every lane for its column of the identity.
  double loss = 0;
  T x[N];
#pragma unroll 1
  for (int pass = !isLeader; pass < (p.grad ? 2 : 1); pass++) {
#pragma unroll
    for (int i = 0; i < N; i++) x[i] = pass == 0 && i < n ? vector[i] : T(i == lane);
    substituteForward(x, group.triangle, group.kPitch, n);
    if (pass == 1) break;
    T sum = 0;
#pragma unroll
    for (int i = 0; i < N; i++) {
      if (i < n) sum += fma(T(0.5) * x[i], x[i], logarithms[i]);
    }
    loss = place ? notANumber<double>() : sum + p.constant;
    if (T* losses = p.reduction.template unreducedLoss<T>()) losses[group.task] = T(loss);
    if (!p.grad) break;
    substituteAdjoint(x, group.triangle, group.kPitch, n);
    storeRow(vector, x);
  }
  if (p.grad) storeGradients(p, group, x, vector, place);
  double unused = 0;
  if (p.reduction.wantsSum() && gridSum(p.reduction.sums, loss, unused))
    p.reduction.template storeSum<T>(loss, 0);
}

#define MULTIVARIATE(N, dtype, T) SMALL_KERNEL(multivariateGaussianNllLoss, N, dtype, T, Multivariate)
FOR_FUSED_SIZES(MULTIVARIATE, float32, float)
FOR_FUSED_SIZES(MULTIVARIATE, float64, double)
