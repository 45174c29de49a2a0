// The whole multivariate loss in one launch, for small covariances that each have one vector.
#include "../losses/loss.cuh"
#include "mma-tile.cuh"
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

template <class T>
struct Scale {
  T factor;
  bool isVoid;

  DEVICE T operator()(T value) const { return isVoid ? T(0) : factor * value; }
};

// These two store (C⁻¹ - aaᵀ) / 2, where C⁻¹ = WᵀW and a = Wᵀz for W = L⁻¹. The triangle's rows are the
// columns of W, and column i is 0 above row i. Swapping row and column swaps only factors, so it is
// symmetric.
template <int N, class T>
DEVICE void storeByLanes(T* matrix, const LaneGroup<N, T>& group, const T (&x)[N], const T* solved,
                         Scale<T> scaled) {
  const int n = group.n;
  const T laneSolved = solved[group.lane];
  T* to = matrix + group.lane;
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

// On the tensor cores, where each number is read from shared memory once and not by every lane.
template <int N>
DEVICE void storeByWarp(double* matrix, int n, const double* triangle, const double* solved,
                        Scale<double> scaled) {
  if (scaled.isVoid) {
    for (int i = laneIndex(); i < n * n; i += 32) matrix[i] = 0;
    return;
  }
  const int g = laneIndex() / 4, t = laneIndex() % 4;
  const double half = 0.5 * scaled.factor;
  double sums[N / 16][N / 8][4] = {}, ofRows[N / 8];
#pragma unroll
  for (int k = 0; k < N; k += 4) {
    double w[N / 8] = {};
#pragma unroll
    for (int r = 0; 8 * r <= k; r++)
      w[r] = triangle[least(8 * r + g, n - 1) * paddedWidth<double>(N) + k + t];
#pragma unroll
    for (int e = 0; e < N / 16 * (N / 8); e++) {
      const int i = e / (N / 8), j = e % (N / 8);
      if (16 * i <= k && 8 * j <= k) mma(sums[i][j], w[2 * i], w[2 * i + 1], w[j]);
    }
  }
#pragma unroll
  for (int r = 0; r < N / 8; r++) ofRows[r] = solved[8 * r + g];
#pragma unroll
  for (int c = 0; c < N / 4; c++) {
    const int column = c / 2 * 8 + 2 * t + c % 2;
    const double ofColumn = solved[column];
    // Transposed, so that neighbouring lanes fill a sector.
    double* const to = matrix + column * n + g;
#pragma unroll
    for (int r = 0; r < N / 8; r++) {
      const double value = half * fma(-ofRows[r], ofColumn, sums[r / 2][c / 2][r % 2 * 2 + c % 2]);
      if (column < n && 8 * r + g < n) to[8 * r] = value;
    }
  }
}

// `x` is the lane's column of W.
template <int N, class T>
DEVICE void storeGradients(const MultivariateArguments<T>& args, const LaneGroup<N, T>& group,
                           const T (&x)[N], const T* whitened, T* solved, int place) {
  const int n = group.n, lane = group.lane;
  T laneSolved = 0;
  forPrefix<N>(whitened, N, [&](int k, T entry) { addProduct(laneSolved, entry, x[k]); });
  const GradientScale<T> scales(args.reduction);
  const Scale<T> scaled{place ? allNaN<T>() : scales.at(args.reduction, group.task), scales.isVoid && !place};
  if (group.isMember) storeRow(group.triangle + lane * group.kPitch, x), solved[lane] = laneSolved;
  if (group.isMember && lane == 0) *reinterpret_cast<Scale<T>*>(group.exchange()) = scaled;
  __syncthreads();
  if (group.isReal) args.grad[group.task * n + lane] = scaled(laneSolved);
  if constexpr (kUsesMma<T> && N > 16) {
    const int groups = args.batch.groups;
    const Index first = Index(blockIdx.x) * groups;
    const int count = clampCount(args.batch.matrices.count - first, groups);
#pragma unroll 1
    for (int i = warpIndex(); i < count; i += blockDim.x / 32) {
      const int shift = dynamicShared<T>() + i * int(args.batch.groupElements) - group.triangle;
      storeByWarp<N>(args.gradCovariance + (first + i) * n * n, n, group.triangle + shift, solved + shift,
                     *reinterpret_cast<const Scale<T>*>(group.exchange() + shift));
    }
  } else if (group.isReal) {
    storeByLanes(args.gradCovariance + group.task * n * n, group, x, solved, scaled);
  }
}

// Each lane solves for its column of W. The last column needs no solving, so that lane turns the residual
// in `whitened` into z instead. Both are 0 from n on.
template <int N, class T>
DEVICE void invertAndWhiten(T (&x)[N], const LaneGroup<N, T>& group, T* whitened) {
  const int n = group.n;
  const bool isLast = group.isMember && group.lane == n - 1;
#pragma unroll
  for (int i = 0; i < N; i++) x[i] = i == group.lane;
  if (isLast) loadRow(x, whitened);
  substituteForward(x, group.triangle, group.kPitch, n);
  // It also takes the row that makes an odd n even.
  if (n % 2) {
#pragma unroll
    for (int i = 1; i < N; i += 2) x[i] = i == n ? T(0) : x[i];
  }
  if (isLast) {
    storeRow(whitened, x);
    const T inverse = group.triangle[(n - 1) * (group.kPitch + 1)];
#pragma unroll
    for (int i = 0; i < N; i++) x[i] = i == n - 1 ? inverse : T(0);
  }
  __syncthreads();
}

template <int N, class T>
DEVICE void multivariateGaussianNllLoss(const MultivariateArguments<T>& args) {
  const GridSum gridSum(args.reduction.sums, args.reduction.wantsSum());
  const LaneGroup<N, T> group(args.batch, args.batch.matrices.count);
  const int n = group.n, lane = group.lane;
  T* const whitened = group.work();
  T* const spare = whitened + group.kPitch;
  if (group.isMember) {
    copyAsync(whitened + lane, args.input + group.task * n + lane);
    copyAsync(spare + lane, args.target + group.task * n + lane);
    for (int i = n + lane; i < N; i += n) whitened[i] = 0;
  }
  T diagonal;
  const int place = group.factor(args.covariance + group.task * n * n, false, args.jitter, diagonal);
  const bool isLeader = group.isReal && lane == 0;
  if (isLeader) args.batch.matrices.report(group.task, place);
  const T logarithm = log(diagonal);
  awaitCopies();
  if (group.isMember) whitened[lane] -= spare[lane];
  __syncthreads();
  T x[N];
  invertAndWhiten(x, group, whitened);

  const T term = fma(T(0.5) * whitened[lane], whitened[lane], logarithm);
  if (T* losses = args.reduction.template unreducedLoss<T>()) {
    if (group.isMember) spare[lane] = term;
    __syncthreads();
    T sum = 0;
    for (int k = 0; isLeader && k < n; k++) sum += spare[k];
    if (isLeader) losses[group.task] = place ? notANumber<T>() : T(sum + args.constant);
    __syncthreads();
  }
  if (args.grad) storeGradients(args, group, x, whitened, spare, place);
  double loss = group.isReal ? term + (isLeader ? args.constant : 0) : 0, failures = place != 0;
  if (args.reduction.wantsSum() && gridSum.finish(args.reduction.sums, loss, failures))
    args.reduction.template storeSum<T>(loss, 0, failures > 0);
}

// @kernels MultivariateArguments: multivariateGaussianNllLoss
#define MULTIVARIATE(N, dtype, T) \
  SMALL_KERNEL(multivariateGaussianNllLoss, N, dtype, T, MultivariateArguments)
FOR_FUSED_SIZES(MULTIVARIATE, float32, float)
FOR_FUSED_SIZES(MULTIVARIATE, float64, double)
