// The steps around the factor and the solves of the multivariate Gaussian loss.
#include "../common/cells.cuh"
#include "../losses/loss.cuh"

// @arguments
struct Vectors {
  Index groups, n, columns;
};

// A covariance that failed has a factor of NaN.
template <class T>
DEVICE bool hasFailed(const T* factor, Index n, Index group) {
  return n > 0 && isnan(factor[group * n * n]);
}

// @arguments
template <class T>
struct MultivariateLossArguments {
  Vectors shape;
  Reduction reduction;
  Teams teams;
  const T* factor;
  const T* whitened;
  double constant;
};

template <class T>
DEVICE void loss(const MultivariateLossArguments<T>& args) {
  const Index n = args.shape.n, columns = args.shape.columns, count = args.shape.groups * columns;
  const bool isShared = args.shape.groups == 1;
  double base = 0;
  if (isShared) {
    for (Index i = threadIdx.x; i < n; i += blockDim.x) base += log(args.factor[i * (n + 1)]);
    base = blockSum(base);
  }
  Total<double> total;
  for (Index first = Index(blockIdx.x) * args.teams.count(); first < count;
       first += Index(gridDim.x) * args.teams.count()) {
    const Index vector = first + args.teams.team();
    const T* whitened = args.whitened + (isShared ? vector : vector * n);
    double sum = 0;
#pragma unroll 4
    for (Index i = args.teams.lane(); i < (vector < count ? n : 0); i += args.teams.lanes) {
      const T value = whitened[i * columns];
      sum += T(0.5) * value * value + (isShared ? T(0) : log(args.factor[(vector * n + i) * n + i]));
    }
    sum = args.teams.sum(sum) + base + args.constant;
    if (vector >= count || args.teams.lane() != 0) continue;
    if (T* losses = args.reduction.template unreducedLoss<T>()) losses[vector] = T(sum);
    total.add(sum);
  }
  if (!args.reduction.wantsSum()) return;
  double sum = total.value(), failures = 0;
  // With no term to carry it, a failure's NaN would be lost.
  if (count == 0 || args.reduction.divisor(0) == 0) {
    for (Index group = gridThread(); group < args.shape.groups; group += gridThreads())
      failures += hasFailed(args.factor, n, group);
  }
  if (gridSum(args.reduction.sums, sum, failures)) args.reduction.template storeSum<T>(sum, 0, failures > 0);
}

// @arguments
template <class T>
struct MultivariateGradientArguments {
  Vectors shape;
  Reduction reduction;
  const T* factor;
  const T* solved;
  T* out;
};

template <class T>
DEVICE void gradient(const MultivariateGradientArguments<T>& args) {
  const Vectors& shape = args.shape;
  const GradientScale<T> scale(args.reduction);
  fillCells(args.out, shape.groups, shape.columns, shape.n, [&](Index group, Index column, Index i) {
    const T solved = args.solved[(group * shape.n + i) * shape.columns + column];
    if (scale.isVoid) return hasFailed(args.factor, shape.n, group) ? notANumber<T>() : T(0);
    return scale.at(args.reduction, group * shape.columns + column) * solved;
  });
}

// @arguments
template <class T>
struct CovarianceGradientArguments {
  Vectors shape;
  Reduction reduction;
  const T* solved;
  const T* outer;
  T* out;
};

template <class T>
DEVICE void covarianceGradient(const CovarianceGradientArguments<T>& args) {
  const Index n = args.shape.n, columns = args.shape.columns;
  const GradientScale<T> scale(args.reduction);
  double scaleSum = double(scale.shared) * columns;
  if (args.outer && scale.varies(args.reduction)) {
    Total<T> total;
    for (Index column = threadIdx.x; column < columns; column += blockDim.x)
      total.add(scale.at(args.reduction, column));
    scaleSum = blockSum(total.value());
  }
  fillCells(args.out, args.shape.groups, n, n, [&](Index group, Index row, Index column) {
    const T inverse = args.out[(group * n + row) * n + column];
    if (scale.isVoid) return isnan(inverse) ? inverse : T(0);
    if (args.outer)
      return T(0.5) * (T(scaleSum) * inverse - args.outer[greatest(row, column) * n + least(row, column)]);
    return T(0.5) * scale.at(args.reduction, group) *
           (inverse - args.solved[group * n + row] * args.solved[group * n + column]);
  });
}

// @kernels MultivariateLossArguments: multivariateLoss
// @kernels MultivariateGradientArguments: multivariateGradient
// @kernels CovarianceGradientArguments: multivariateCovarianceGradient
#define MULTIVARIATE(dtype, T)                                                             \
  KERNEL(multivariateLoss_##dtype, 256, 4, MultivariateLossArguments<T>, loss)             \
  KERNEL(multivariateGradient_##dtype, 256, 4, MultivariateGradientArguments<T>, gradient) \
  KERNEL(multivariateCovarianceGradient_##dtype, 256, 4, CovarianceGradientArguments<T>, covarianceGradient)
MULTIVARIATE(float32, float)
MULTIVARIATE(float64, double)
