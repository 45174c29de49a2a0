#include "rows/map-rows.cuh"

template <class C>
struct LogSoftmaxRow : UnlabelledRow {
  C max, logSum;
};

template <class In, class Out, class C = Compute<In>, class Base = MapRows<LogSoftmaxRow<C>, In, Out>>
struct LogSoftmax : Base {
  using Base::Base;
  using Row = LogSoftmaxRow<C>;
  using Sums = RowSums<C, true, false>;

  DEVICE void add(Sums& sums, C x, C, int) const { sums.addLogit(x); }
  DEVICE void finish(Row& row, const Sums& sums, C, Index, bool) const {
    row = {{}, sums.max, logOnePlus(sums.excess())};
  }
  // The maximum comes off first, so that an offset shared by the row costs no accuracy.
  DEVICE C emit(const Row& row, C x, C, int) const { return (x - row.max) - row.logSum; }
};

template <class C>
struct LogSoftmaxBackwardRow : UnlabelledRow {
  SplitSum<C> sum;
};

// exp(x) - 1, for |x| below 1/8.
DEVICE float smallExpm1(float x) {
  return x * fmaf(x, fmaf(x, fmaf(x, fmaf(x, 1 / 120.f, 1 / 24.f), 1 / 6.f), 0.5f), 1);
}
DEVICE double smallExpm1(double x) { return expm1(x); }

// Of gradOutput, and the log-probabilities beside it.
template <class T, class C = Compute<T>, class Base = MapRows<LogSoftmaxBackwardRow<C>, T, T, true>>
struct LogSoftmaxBackward : Base {
  using Base::Base;
  using Row = LogSoftmaxBackwardRow<C>;
  using Sums = RowSums<C, false, false>;

  DEVICE static bool isNearCertain(C output) { return fabs(output) < C(0.125); }

  DEVICE void add(Sums& sums, C gradOutput, C output, int) const {
    sums.sum.add(isNearCertain(output), gradOutput);
  }
  DEVICE void finish(Row& row, const Sums& sums, C, Index, bool) const { row.sum = sums.sum; }
  DEVICE C emit(const Row& row, C gradOutput, C output, int) const {
    if (!isNearCertain(output)) return gradOutput - exponential(output) * row.sum.total();
    // The same with p - 1 for p, in which a near-certain class's own term cancels exactly.
    return (gradOutput - row.sum.top) - row.sum.others - smallExpm1(output) * row.sum.total();
  }
};

// @kernels MapRowsArguments: logSoftmaxFew logSoftmaxLong logSoftmaxSlabs logSoftmaxPlanes
WIDENING_ROW_KERNELS(logSoftmax, LogSoftmax)

// @kernels MapRowsArguments: logSoftmaxBackwardFew logSoftmaxBackwardLong
// @kernels MapRowsArguments: logSoftmaxBackwardSlabs logSoftmaxBackwardPlanes
#define LOG_SOFTMAX_BACKWARD(dtype, T) ROW_KERNELS(logSoftmaxBackward, dtype, LogSoftmaxBackward<T>)
FOR_REAL_DTYPES(LOG_SOFTMAX_BACKWARD)
