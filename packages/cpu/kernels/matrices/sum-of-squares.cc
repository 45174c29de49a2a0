#include "../common/sum.h"
#include "views.h"

namespace loglik::LOGLIK_ISA {

// @arguments
struct SumOfSquares {
  Dtype dtype;
  Index batch, rows, n;
  MatrixView input;
  VectorView out;
};

// @kernels SumOfSquares: sum_of_squares
void sum_of_squares(Context& context, const SumOfSquares& plan) {
  with_compute_type(plan.dtype, [&](auto zero) {
    using T = decltype(zero);
    const Index vectors = divide_up(plan.rows, kLanes<T>);
    context.for_tiles(plan.batch * vectors, 1, 2.0 * plan.batch * vectors * plan.n, [&](Index unit, Index) {
      const Index set = unit / vectors, first = unit % vectors * kLanes<T>, count = plan.rows - first;
      const View<T> input = plan.input.of<T>(set);
      Sum<Vec<T>> sum{};
      for (Index i = 0; i < plan.n; i++) {
        const Vec<T> value = load_up_to(&input(first, i), count);
        sum.add(value * value);
      }
      store_up_to(plan.out.of<T>(set) + first, sum.value(), count);
    });
  });
}

}  // namespace loglik::LOGLIK_ISA
