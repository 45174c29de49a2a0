#include "../common/element.cuh"
#include "../common/sum.cuh"
#include "batch.cuh"

// @arguments
template <class T>
struct CholeskyLogDetArguments {
  MatrixBatch batch;
  Teams teams;
  const T* factor;
  Real<T>* out;
};

template <class R>
DEVICE R logMagnitude(R x) {
  return log(fabs(x));
}

// The squares of the parts may be out of range.
template <class R>
DEVICE R logMagnitude(Complex<R> x) {
  const R larger = fmax(fabs(x.re), fabs(x.im)), ratio = fmin(fabs(x.re), fabs(x.im)) / larger;
  return log(larger) + R(0.5) * log1p(ratio * ratio);
}

// A team takes a matrix.
template <class T>
DEVICE void choleskyLogDet(const CholeskyLogDetArguments<T>& args) {
  const Teams& teams = args.teams;
  const Index n = args.batch.n, count = args.batch.count;
  for (Index first = Index(blockIdx.x) * teams.count(); first < count;
       first += Index(gridDim.x) * teams.count()) {
    const Index matrix = first + teams.team();
    const T* const factor = args.factor + matrix * n * n;
    double sum = 0;
#pragma unroll 4
    for (Index i = teams.lane(); i < (matrix < count ? n : 0); i += teams.lanes) {
      const T entry = factor[i * (n + 1)];
      sum += isInvertible(entry) ? logMagnitude(entry) : notANumber<Real<T>>();
    }
    sum = teams.sum(sum);
    if (matrix >= count || teams.lane() != 0) continue;
    int place = 0;
    if (isnan(sum))
      while (isInvertible(factor[place++ * (n + 1)]));
    args.batch.report(matrix, place);
    args.out[matrix] = 2 * sum;
  }
}

// @kernels CholeskyLogDetArguments: choleskyLogDet
#define CHOLESKY_LOG_DET(dtype, T) \
  KERNEL(choleskyLogDet_##dtype, 256, 4, CholeskyLogDetArguments<T>, choleskyLogDet)
FOR_MATRIX_DTYPES(CHOLESKY_LOG_DET)
