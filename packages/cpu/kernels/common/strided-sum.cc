#include "axes.h"
#include "convert.h"
#include "loop.h"
#include "sum.h"

namespace loglik::LOGLIK_ISA {

// @arguments
struct StridedAxis {
  Index size, stride;
};

// @arguments
struct StridedSum {
  Dtype dtype;
  int32_t axis_count;  // @length axes
  StridedAxis axes[kMaxAxes];
  int32_t summed_count;  // @length summed
  StridedAxis summed[kMaxAxes];
  bool accumulate;
  void *input, *out;
};

namespace {

// In real numbers: a complex one is two of them.
Axes real_axes(const StridedAxis* list, int count, Index parts) {
  Axes axes;
  for (int i = 0; i < count; i++) axes.add(list[i].size, list[i].stride * parts);
  return axes;
}

// Vectors run across the sums.
template <class T>
void sum_across(T* to, const T* from, const Axes& axes, const Axes& summed, Index first, Index count) {
  alignas(kCacheLine) T sums[kTile<T>], buffer[kTile<T>];
  Sum<Vec<T>> totals[kTile<T> / kLanes<T>];
  const Index vectors = divide_up(count, kLanes<T>), total = summed.size(), stride = summed.last_stride();
  const Index start = axes.offset(first);
  const bool is_dense = axes.is_dense(first, count);
  for (Index v = 0; v < vectors; v++) totals[v] = {};
  for (Index done = 0; done < total; done += kPlainTerms) {
    fill(sums, vectors * kLanes<T>, T(0));
    summed.for_runs(done, min(kPlainTerms, total - done), [&](Index, Index offset, Index length) {
      for (Index i = 0; i < length; i++, offset += stride) {
        if (!is_dense) axes.copy_out(buffer, from + offset, first, count);
        const T* terms = is_dense ? from + offset + start : buffer;
        for_vectors<T>(count, [&](auto at) LOGLIK_LAMBDA {
          store(sums + at.index, load(sums + at.index) + at.get(terms));
        });
      }
    });
    for (Index v = 0; v < vectors; v++) totals[v].add(load(sums + v * kLanes<T>));
  }
  for_vectors<T>(count, [&](auto at) LOGLIK_LAMBDA { at.put(to, totals[at.index / kLanes<T>].value()); });
}

// Vectors run along each sum's terms, which lie in contiguous runs.
template <class T>
void sum_along(T* to, const T* from, const Axes& axes, const Axes& summed, Index first, Index count) {
  for (Index i = 0, total = summed.size(); i < count; i++) {
    const T* terms = from + axes.offset(first + i);
    Sum<double> sum{};
    summed.for_runs(0, total,
                    [&](Index, Index offset, Index length) { sum.add(sum_of(terms + offset, length)); });
    to[i] = T(sum.value());
  }
}

template <class T>
void run_strided_sum(const Context& context, const StridedSum& plan, const Axes& axes, const Axes& summed) {
  constexpr Index kShortestRun = 32, kShortestTile = 64;
  const T* input = static_cast<const T*>(plan.input);
  T* out = static_cast<T*>(plan.out);
  const Index size = axes.size(), terms = summed.size();
  const bool is_along = terms > 0 && summed.last_stride() == 1 && summed.last_size() >= kShortestRun;
  // Short tiles let a few long sums spread over the threads.
  const Index unit = is_along ? 1 : kShortestTile;
  const Index step = terms > 1 ? max(unit, min(kTile<T>, size / 16 / unit * unit)) : kTile<T>;
  context.for_tiles(size, step, 0.5 * size * terms, [&](Index first, Index count) {
    alignas(kCacheLine) T buffer[kTile<T>];
    T* to = plan.accumulate ? buffer : out + first;
    if (summed.count == 0) {
      axes.copy_out(to, input, first, count);
    } else {
      (is_along ? sum_along<T> : sum_across<T>)(to, input, axes, summed, first, count);
    }
    if (!plan.accumulate) return;
    for_vectors<T>(count,
                   [&](auto at) LOGLIK_LAMBDA { at.put(out + first, at.get(out + first) + at.get(to)); });
  });
}

}  // namespace

// @kernels StridedSum: strided_sum
void strided_sum(Context& context, const StridedSum& plan) {
  const Index parts = plan.dtype == Dtype::kComplex64 || plan.dtype == Dtype::kComplex128 ? 2 : 1;
  Axes axes = real_axes(plan.axes, plan.axis_count, parts);
  axes.add(parts, 1);
  const Axes summed = real_axes(plan.summed, plan.summed_count, parts);
  if (size_of(plan.dtype) == 8 * parts) return run_strided_sum<double>(context, plan, axes, summed);
  run_strided_sum<float>(context, plan, axes, summed);
}

}  // namespace loglik::LOGLIK_ISA
