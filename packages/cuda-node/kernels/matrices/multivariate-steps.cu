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
  // The vectors that share a sum of their factor's logarithms: all of a group's, or 0 for each to find its
  // own.
  Index sharing;
  const T* factor;
  const T* whitened;
  // `whitened` has one row, of the sums of squares. The vectors share their logarithms.
  bool isSummed;
  double constant;
};

template <class T>
DEVICE void loss(const MultivariateLossArguments<T>& args) {
  const Index n = args.shape.n, columns = args.shape.columns, count = args.shape.groups * columns;
  const bool isShared = args.sharing > 0;
  // A block's vectors lie within one run.
  const Index run = isShared ? args.sharing : count, tasksPerRun = divideUp<Index>(run, args.teams.count());
  const Index tasks = tasksPerRun * (isShared ? args.shape.groups : 1);
  const GridSum gridSum(args.reduction.sums, args.reduction.wantsSum());
  Index baseGroup = -1;
  double base = 0;
  Total<double> total;
  for (Index task = blockIdx.x; task < tasks; task += gridDim.x) {
    const Index runIndex = task / tasksPerRun,
                within = (task - runIndex * tasksPerRun) * args.teams.count() + args.teams.team();
    const Index vector = runIndex * run + within, group = isShared ? runIndex : vector / columns;
    const T* factor = args.factor + group * n * n;
    if (isShared && group != baseGroup) {
      base = 0;
      for (Index i = threadIdx.x; i < n; i += blockDim.x) base += log(factor[i * (n + 1)]);
      base = blockSum(base);
      baseGroup = group;
    }
    const Index rows = args.isSummed ? 1 : n;
    const T* whitened = args.whitened + vector + group * (rows - 1) * columns;
    double sum = 0;
#pragma unroll 4
    for (Index i = args.teams.lane(); i < (within < run ? rows : 0); i += args.teams.lanes) {
      const T value = whitened[i * columns];
      sum += T(0.5) * value * (args.isSummed ? 1 : value) + (isShared ? T(0) : log(factor[i * (n + 1)]));
    }
    sum = args.teams.sum(sum) + base + args.constant;
    if (within >= run || args.teams.lane() != 0) continue;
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
  if (gridSum.finish(args.reduction.sums, sum, failures))
    args.reduction.template storeSum<T>(sum, 0, failures > 0);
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
struct ScaleSumsArguments {
  Vectors shape;
  Typed gradOutput;
  Teams teams;
  double* out;
};

// The sum of each group's gradient scales, where they vary.
template <class T>
DEVICE void scaleSums(const ScaleSumsArguments& args) {
  const Teams& teams = args.teams;
  const Index groups = args.shape.groups, columns = args.shape.columns;
  for (Index first = Index(blockIdx.x) * teams.count(); first < groups;
       first += Index(gridDim.x) * teams.count()) {
    const Index group = first + teams.team();
    Total<T> total;
    for (Index column = teams.lane(); group < groups && column < columns; column += teams.lanes)
      total.add(loadAs<T>(args.gradOutput, group * columns + column));
    const double sum = teams.sum(total.value());
    if (group < groups && teams.lane() == 0) args.out[group] = sum;
  }
}

// @arguments
template <class T>
struct CovarianceGradientArguments {
  Vectors shape;
  Reduction reduction;
  const T* solved;
  const T* outer;
  // Null where the vectors share one gradient scale, or there is no `outer`.
  const double* scaleSums;
  T* out;
};

template <class T>
DEVICE void covarianceGradient(const CovarianceGradientArguments<T>& args) {
  const Index n = args.shape.n, columns = args.shape.columns;
  const GradientScale<T> scale(args.reduction);
  fillCells(args.out, args.shape.groups, n, n, [&](Index group, Index row, Index column) {
    const T inverse = args.out[(group * n + row) * n + column];
    if (scale.isVoid) return isnan(inverse) ? inverse : T(0);
    if (args.outer) {
      const T scaleSum = args.scaleSums ? args.scaleSums[group] : double(scale.shared) * columns;
      return T(0.5) *
             (scaleSum * inverse - args.outer[(group * n + greatest(row, column)) * n + least(row, column)]);
    }
    return T(0.5) * scale.at(args.reduction, group) *
           (inverse - args.solved[group * n + row] * args.solved[group * n + column]);
  });
}

// @kernels MultivariateLossArguments: multivariateLoss
// @kernels MultivariateGradientArguments: multivariateGradient
// @kernels ScaleSumsArguments: multivariateScaleSums
// @kernels CovarianceGradientArguments: multivariateCovarianceGradient
#define MULTIVARIATE(dtype, T)                                                             \
  KERNEL(multivariateLoss_##dtype, 256, 4, MultivariateLossArguments<T>, loss)             \
  KERNEL(multivariateGradient_##dtype, 256, 4, MultivariateGradientArguments<T>, gradient) \
  KERNEL(multivariateScaleSums_##dtype, 256, 4, ScaleSumsArguments, scaleSums<T>)          \
  KERNEL(multivariateCovarianceGradient_##dtype, 256, 4, CovarianceGradientArguments<T>, covarianceGradient)
MULTIVARIATE(float32, float)
MULTIVARIATE(float64, double)
