#include "rows/map-rows.cuh"

template <class C>
struct SoftmaxRow : UnlabelledRow {
  C max, inverseSum;
};

template <class In, class Out, class C = Compute<In>, class Base = MapRows<SoftmaxRow<C>, In, Out>>
struct Softmax : Base {
  using Base::Base;
  using Row = SoftmaxRow<C>;
  using Sums = RowSums<C, true, false>;

  DEVICE void add(Sums& sums, C x, C, int) const { sums.addLogit(x); }
  DEVICE void finish(Row& row, const Sums& sums, C, Index, bool) const {
    row = {{}, sums.max, quickReciprocal(1 + sums.excess())};
  }
  DEVICE C emit(const Row& row, C x, C, int) const { return exponential(x - row.max) * row.inverseSum; }
};

// @kernels MapRowsArguments: softmaxFew softmaxLong softmaxSlabs softmaxPlanes
WIDENING_ROW_KERNELS(softmax, Softmax)
