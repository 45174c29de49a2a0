#include "views.h"

namespace loglik::LOGLIK_ISA {

// @arguments
struct Centre {
  PointSets points;
  VectorView weight;
  MatrixView out;
  void* weighted;
};

namespace {

template <class T>
void centre_rows(const Centre& plan, Index set, Index first, Index count) {
  const Index n = plan.points.n;
  const T *x = plan.points.x.of<T>(set), *mean = plan.points.mean.of<T>(set),
          *weights = plan.weight.of<T>(set);
  const View<T> out = plan.out.of<T>(set);
  T* weighted = weights ? static_cast<T*>(plan.weighted) + set * plan.out.batch_stride : nullptr;
  // A vector at a time along the rows if they stay rows, and otherwise the few rows are walked across.
  if (out.column_stride == 1) {
    for (Index r = first; r < first + count; r++) {
      for (Index i = 0; i < n; i += kLanes<T>) {
        Vec<T> value = load_up_to(x + r * n + i, n - i);
        if (mean) value -= load_up_to(mean + i, n - i);
        if (weights && weights[r] == 0) value = Vec<T>{};
        store_up_to(&out(r, i), value, n - i);
        if (weights) store_up_to(weighted + r * out.row_stride + i, value * weights[r], n - i);
      }
    }
    return;
  }
  for (Index i = 0; i < n; i++) {
    for (Index r = first; r < first + count; r++) {
      const T value = out(r, i) = weights && weights[r] == 0 ? 0 : x[r * n + i] - (mean ? mean[i] : 0);
      if (weights) weighted[r + i * out.column_stride] = value * weights[r];
    }
  }
}

}  // namespace

// @kernels Centre: centre
void centre(Context& context, const Centre& plan) {
  constexpr Index kRows = 16;
  const PointSets& points = plan.points;
  const Index tiles = divide_up(points.rows, kRows);
  with_compute_type(points.dtype, [&](auto zero) {
    context.for_tiles(
        points.batch * tiles, 1, 1.0 * points.batch * points.rows * points.n, [&](Index unit, Index) {
          const Index first = unit % tiles * kRows;
          centre_rows<decltype(zero)>(plan, unit / tiles, first, min(kRows, points.rows - first));
        });
  });
}

}  // namespace loglik::LOGLIK_ISA
