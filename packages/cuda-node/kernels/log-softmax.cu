#include "rows/map-rows.cuh"

template <class T>
struct LogSoftmax : MapRows<T> {
  using MapRows<T>::MapRows;
  using C = Compute<T>;
  using Row = typename MapRows<T>::Row;
  using Sums = RowSums<C, true, false>;

  DEVICE void add(Sums& sums, C x, C, int) const { sums.sum += exponential(x - sums.max); }
  DEVICE void finish(Row& row, const Sums& sums, C, Index, bool) const { row = {sums.max, log(sums.sum)}; }
  // The maximum comes off first, so that an offset shared by the row costs no accuracy.
  DEVICE C emit(const Row& row, C x, C, int) const { return (x - row.max) - row.total; }
};

// Of gradOutput, and the log-probabilities beside it.
template <class T>
struct LogSoftmaxBackward : MapRows<T, true> {
  using MapRows<T, true>::MapRows;
  using C = Compute<T>;
  using Row = typename MapRows<T, true>::Row;
  using Sums = RowSums<C, false, false>;

  DEVICE void add(Sums& sums, C gradOutput, C, int) const { sums.sum += gradOutput; }
  DEVICE void finish(Row& row, const Sums& sums, C, Index, bool) const { row.total = sums.sum; }
  DEVICE C emit(const Row& row, C gradOutput, C output, int) const {
    return gradOutput - exponential(output) * row.total;
  }
};

#define LOG_SOFTMAX(dtype, T)                        \
  MAP_ROWS_KERNELS(logSoftmax, dtype, T, LogSoftmax) \
  MAP_ROWS_KERNELS(logSoftmaxBackward, dtype, T, LogSoftmaxBackward)
FOR_REAL_DTYPES(LOG_SOFTMAX)
