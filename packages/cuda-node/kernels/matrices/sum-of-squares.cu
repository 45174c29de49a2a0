#include "../common/sum.cuh"
#include "view.cuh"

// @arguments
template <class T>
struct SumOfSquaresArguments {
  Index batch, rows, n;
  Teams teams;
  View<T> input;
  T* out;
  Index outBatchStride;
};

template <class T>
DEVICE void sumOfSquares(const SumOfSquaresArguments<T>& args) {
  const Teams& teams = args.teams;
  const Index count = args.batch * args.rows;
  for (Index first = Index(blockIdx.x) * teams.count(); first < count;
       first += Index(gridDim.x) * teams.count()) {
    const Index point = first + teams.team(), set = point / args.rows, row = point - set * args.rows;
    const View<T> input = args.input.at(set, row, 0);
    double sum = 0;
#pragma unroll 8
    for (Index i = teams.lane(); i < (point < count ? args.n : 0); i += teams.lanes) {
      const double value = input.load(0, i);
      sum = fma(value, value, sum);
    }
    sum = teams.sum(sum);
    if (point < count && teams.lane() == 0) args.out[set * args.outBatchStride + row] = T(sum);
  }
}

// @kernels SumOfSquaresArguments: sumOfSquares
KERNEL(sumOfSquares_float32, 256, 4, SumOfSquaresArguments<float>, sumOfSquares)
KERNEL(sumOfSquares_float64, 256, 4, SumOfSquaresArguments<double>, sumOfSquares)
