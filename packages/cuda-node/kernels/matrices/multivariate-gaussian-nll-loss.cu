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

// (C⁻¹ - aaᵀ) / 2, where C⁻¹ = WᵀW and a = Wᵀz for W = L⁻¹. Swapping row and column swaps only factors, so it
// is symmetric.
template <int N, class T>
DEVICE void storeGradients(const MultivariateArguments<T>& args, const LaneGroup<N, T>& group,
                           const T* whitened, T* solved, int place) {
  const int n = group.n, lane = group.lane;
  T x[N];
#pragma unroll
  for (int i = 0; i < N; i++) x[i] = i == lane;
  substituteForward(x, group.triangle, group.kPitch, n);
#pragma unroll
  for (int i = 0; i < N; i++) x[i] = i < n ? x[i] : T(0);
  T laneSolved = 0;
  forPrefix<N>(whitened, N, [&](int k, T entry) { addProduct(laneSolved, k < n ? entry : T(0), x[k]); });
  __syncthreads();
  if (group.isMember) storeRow(group.triangle + lane * group.kPitch, x), solved[lane] = laneSolved;
  __syncthreads();
  if (!group.isReal) return;
  const GradientScale<T> scales(args.reduction);
  const T scale = place ? allNaN<T>() : scales.at(args.reduction, group.task);
  const bool isVoid = scales.isVoid && !place;
  const auto scaled = [&](T value) { return isVoid ? T(0) : scale * value; };
  args.grad[group.task * n + lane] = scaled(laneSolved);
  T* to = args.gradCovariance + group.task * n * n + lane;
  // Column i of W is 0 above row i.
#pragma unroll
  for (int first = 0; first < N; first += 4) {
#pragma unroll 2
    for (int i = first; i < least(n, first + 4); i++, to = computedOnce(to + n)) {
      T sums[2] = {};
      forPrefix<N>(group.triangle + i * group.kPitch + first, N - first,
                   [&](int k, T entry) { addProduct(sums[k & 1], entry, x[(first + k) % N]); });
      *to = scaled(T(0.5) * fma(-solved[i], laneSolved, sums[0] + sums[1]));
    }
  }
}

template <int N, class T>
DEVICE void multivariateGaussianNllLoss(const MultivariateArguments<T>& args) {
  const GridSum gridSum(args.reduction.sums, args.reduction.wantsSum());
  const LaneGroup<N, T> group(args.batch, args.batch.matrices.count);
  const int n = group.n, lane = group.lane;
  T* const whitened = group.work();
  T* const terms = whitened + group.kPitch;
  T residual = args.input[group.task * n + lane] - args.target[group.task * n + lane], diagonal;
  const int place = group.factor(args.covariance + group.task * n * n, false, args.jitter, diagonal);
  const bool isLeader = group.isReal && lane == 0;
  if (isLeader) args.batch.matrices.report(group.task, place);

  // Each lane solves for its own entry, and hands it to those below.
  const T* const row = group.triangle + lane * group.kPitch;
  const T inverse = row[lane];
#pragma unroll 4
  for (int c = 0; c < n; c++) {
    const T entry = row[c];
    if (group.isMember && lane == c) whitened[c] = residual * inverse;
    __syncthreads();
    if (lane > c) addProduct(residual, -whitened[c], entry);
  }
  const T own = residual * inverse;
  if (group.isMember) terms[lane] = fma(T(0.5) * own, own, log(diagonal));
  __syncthreads();
  double loss = 0;
  if (isLeader) {
    T sum = 0;
    forPrefix<N>(terms, N, [&](int k, T term) { sum += k < n ? term : T(0); });
    loss = place ? notANumber<double>() : sum + args.constant;
    if (T* losses = args.reduction.template unreducedLoss<T>()) losses[group.task] = T(loss);
  }
  if (args.grad) storeGradients(args, group, whitened, terms, place);
  double failures = place != 0;
  if (args.reduction.wantsSum() && gridSum.finish(args.reduction.sums, loss, failures))
    args.reduction.template storeSum<T>(loss, 0, failures > 0);
}

// @kernels MultivariateArguments: multivariateGaussianNllLoss
#define MULTIVARIATE(N, dtype, T) \
  SMALL_KERNEL(multivariateGaussianNllLoss, N, dtype, T, MultivariateArguments)
FOR_FUSED_SIZES(MULTIVARIATE, float32, float)
FOR_FUSED_SIZES(MULTIVARIATE, float64, double)
