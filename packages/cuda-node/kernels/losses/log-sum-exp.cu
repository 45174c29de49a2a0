#include "rows/map-rows.cuh"

// It writes a number for each position, and no row.
template <class T, class C = Compute<T>>
struct LogSumExp : RowOpDefaults<T> {
  using Arguments = MapRowsArguments<T, C>;
  using Row = UnlabelledRow;
  using Sums = RowSums<C, true, false>;
  const Arguments& args;

  DEVICE explicit LogSumExp(const Arguments& arguments) : args(arguments) {}
  DEVICE const T* input() const { return args.input; }
  DEVICE T* out() const { return nullptr; }
  DEVICE Row begin(Index) const { return {}; }
  DEVICE void add(Sums& sums, C x, C, int) const { sums.addLogit(x); }
  DEVICE void finish(Row&, const Sums& sums, C, Index position, bool isLeader) const {
    if (isLeader) args.out[position] = sums.max + logOnePlus(sums.sum.others + (sums.sum.top - 1));
  }
  DEVICE C emit(const Row&, C x, C, int) const { return x; }
};

// @kernels MapRowsArguments: logSumExpFew logSumExpLong logSumExpSlabs logSumExpPlanes
#define LOG_SUM_EXP(dtype, T) ROW_KERNELS(logSumExp, dtype, LogSumExp<T>)
FOR_REAL_DTYPES(LOG_SUM_EXP)
