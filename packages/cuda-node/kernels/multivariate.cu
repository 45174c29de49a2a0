// The steps around the factor and the solves of the multivariate Gaussian loss.
#include "common/loss.cuh"
#include "matrix/cells.cuh"

struct Vectors {
  Index groups, n, columns;
};

template <class T>
struct Residual {
  Vectors shape;
  const T* input;
  const T* target;
  T* out;
};

template <class T>
DEVICE void residual(const Residual<T>& p) {
  const Vectors& shape = p.shape;
  fillCells(p.out, shape.groups, shape.n, shape.columns, [&](Index group, Index i, Index column) {
    const Index at = (group * shape.columns + column) * shape.n + i;
    return p.input[at] - p.target[at];
  });
}

template <class T>
struct Loss {
  Vectors shape;
  Reduction reduction;
  Teams teams;
  const T* factor;
  const T* whitened;
  double constant;
};

template <class T>
DEVICE void loss(const Loss<T>& p) {
  const Index n = p.shape.n, columns = p.shape.columns, count = p.shape.groups * columns;
  const bool isShared = p.shape.groups == 1;
  double base = 0;
  if (isShared) {
    for (Index i = threadIdx.x; i < n; i += blockDim.x) base += log(p.factor[i * (n + 1)]);
    base = blockSum(base);
  }
  Total<double> total;
  for (Index first = Index(blockIdx.x) * p.teams.count(); first < count;
       first += Index(gridDim.x) * p.teams.count()) {
    const Index vector = first + p.teams.team();
    const T* whitened = p.whitened + (isShared ? vector : vector * n);
    double sum = 0;
#pragma unroll 4
    for (Index i = p.teams.lane(); i < (vector < count ? n : 0); i += p.teams.lanes) {
      const T value = whitened[i * columns];
      sum += T(0.5) * value * value + (isShared ? T(0) : log(p.factor[(vector * n + i) * n + i]));
    }
    sum = p.teams.sum(sum) + base + p.constant;
    if (vector >= count || p.teams.lane() != 0) continue;
    if (T* losses = p.reduction.template unreducedLoss<T>()) losses[vector] = T(sum);
    total.add(sum);
  }
  double sum = total.value(), unused = 0;
  if (p.reduction.wantsSum() && gridSum(p.reduction.sums, sum, unused))
    p.reduction.template storeSum<T>(sum, 0);
}

template <class T>
struct Gradient {
  Vectors shape;
  Reduction reduction;
  const T* solved;
  const T* outer;
  T* out;
};

template <class T>
DEVICE void gradient(const Gradient<T>& p) {
  const Vectors& shape = p.shape;
  const GradientScale<T> scale(p.reduction);
  fillCells(p.out, shape.groups, shape.columns, shape.n, [&](Index group, Index column, Index i) {
    const T solved = p.solved[(group * shape.n + i) * shape.columns + column];
    return scale.isVoid ? T(0) : scale.at(p.reduction, group * shape.columns + column) * solved;
  });
}

template <class T>
DEVICE void covarianceGradient(const Gradient<T>& p) {
  const Index n = p.shape.n, columns = p.shape.columns;
  const GradientScale<T> scale(p.reduction);
  double scaleSum = double(scale.shared) * columns;
  if (p.outer && scale.varies(p.reduction)) {
    Total<T> total;
    for (Index column = threadIdx.x; column < columns; column += blockDim.x)
      total.add(scale.at(p.reduction, column));
    scaleSum = blockSum(total.value());
  }
  fillCells(p.out, p.shape.groups, n, n, [&](Index group, Index row, Index column) {
    const T inverse = p.out[(group * n + row) * n + column];
    if (scale.isVoid) return T(0);
    if (p.outer)
      return T(0.5) * (T(scaleSum) * inverse - p.outer[greatest(row, column) * n + least(row, column)]);
    return T(0.5) * scale.at(p.reduction, group) *
           (inverse - p.solved[group * n + row] * p.solved[group * n + column]);
  });
}

#define MULTIVARIATE(dtype, T)                                        \
  KERNEL(multivariateResidual_##dtype, 256, 4, Residual<T>, residual) \
  KERNEL(multivariateLoss_##dtype, 256, 4, Loss<T>, loss)             \
  KERNEL(multivariateGradient_##dtype, 256, 4, Gradient<T>, gradient) \
  KERNEL(multivariateCovarianceGradient_##dtype, 256, 4, Gradient<T>, covarianceGradient)
MULTIVARIATE(float32, float)
MULTIVARIATE(float64, double)
