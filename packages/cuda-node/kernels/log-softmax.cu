#include "rows/rows.cuh"

template <class T>
struct LogSoftmaxParameters {
  RowLayout layout;
  // The logits, or the backward's gradOutput.
  const T* input;
  // The backward's log-probabilities.
  const T* output;
  T* out;
};

template <class T>
struct LogSoftmaxBase : RowOpDefaults<T> {
  using C = Compute<T>;
  struct Row {
    static constexpr int picked = -1;
    static constexpr bool isConstant = false;
    C max, total;
  };
  const LogSoftmaxParameters<T>& p;

  DEVICE explicit LogSoftmaxBase(const LogSoftmaxParameters<T>& parameters) : p(parameters) {}
  DEVICE const T* input() const { return p.input; }
  DEVICE T* out() const { return p.out; }
  DEVICE Row begin(Index) const { return {}; }
};

template <class T>
struct LogSoftmax : LogSoftmaxBase<T> {
  using LogSoftmaxBase<T>::LogSoftmaxBase;
  using C = Compute<T>;
  using Row = typename LogSoftmaxBase<T>::Row;
  using Sums = RowSums<C, true, false>;

  DEVICE void add(Sums& sums, C x, C, int) const { sums.sum += exponential(x - sums.max); }
  DEVICE void finish(Row& row, const Sums& sums, C, Index, bool) const { row = {sums.max, log(sums.sum)}; }
  // The maximum comes off first, so that an offset shared by the row costs no accuracy.
  DEVICE C emit(const Row& row, C x, C, int) const { return (x - row.max) - row.total; }
};

template <class T>
struct LogSoftmaxBackward : LogSoftmaxBase<T> {
  using LogSoftmaxBase<T>::LogSoftmaxBase;
  using C = Compute<T>;
  using Row = typename LogSoftmaxBase<T>::Row;
  using Sums = RowSums<C, false, false>;
  static constexpr bool kHasExtra = true;

  DEVICE void stageExtra(T* to, Index at) const { stagePack(to, this->p.output + at); }
  DEVICE T loadExtra(Index at) const { return this->p.output[at]; }
  DEVICE void add(Sums& sums, C gradOutput, C, int) const { sums.sum += gradOutput; }
  DEVICE void finish(Row& row, const Sums& sums, C, Index, bool) const { row.total = sums.sum; }
  DEVICE C emit(const Row& row, C gradOutput, C output, int) const {
    return gradOutput - exponential(output) * row.total;
  }
};

#define LOG_SOFTMAX(dtype, T)                                               \
  ROW_KERNELS(logSoftmax, dtype, T, LogSoftmaxParameters<T>, LogSoftmax<T>) \
  ROW_KERNELS(logSoftmaxBackward, dtype, T, LogSoftmaxParameters<T>, LogSoftmaxBackward<T>)
FOR_REAL_DTYPES(LOG_SOFTMAX)
