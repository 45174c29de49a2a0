#include "axes.h"
#include "convert.h"
#include "loop.h"
#include "transpose.h"

namespace loglik::LOGLIK_ISA {

// @arguments
struct ScaledSumAxis {
  Index size, left_stride, right_stride;
};

// @arguments
struct ScaledSum {
  Dtype dtype;
  int32_t axis_count;  // @length axes
  ScaledSumAxis axes[kMaxAxes];
  double left_scale, right_scale;
  const void *left, *right;
  void* out;
};

namespace {

// Makes the results in the order of the plan's axes, up to a tile at a time.
template <class T>
class Combiner {
 public:
  explicit Combiner(const ScaledSum& plan) : plan_(plan) {
    for (int i = 0; i < plan.axis_count; i++) {
      left_.add(plan.axes[i].size, plan.axes[i].left_stride);
      right_.add(plan.axes[i].size, plan.axes[i].right_stride);
    }
  }

  Index size() const { return left_.size(); }

  void combine(T* to, Index first, Index count) const {
    alignas(kCacheLine) T left_buffer[kTile<T>], right_buffer[kTile<T>];
    const T* left = left_.read(static_cast<const T*>(plan_.left), first, count, left_buffer);
    const T* right = right_.read(static_cast<const T*>(plan_.right), first, count, right_buffer);
    const Vec<T> left_scale = splat(T(plan_.left_scale)), right_scale = splat(T(plan_.right_scale));
    for_vectors<T>(count, [&](auto at) LOGLIK_LAMBDA {
      at.put(to, fma(at.get(left), left_scale, at.get(right) * right_scale));
    });
  }

 private:
  const ScaledSum& plan_;
  Axes left_, right_;
};

// The last two axes are `[rows, columns]`, and the operands lie along the first. So the results are made with
// those two swapped, and transposed a block at a time.
template <class T>
void run_transposed(const Context& context, ScaledSum plan) {
  constexpr Index kBlockRows = 32, kBlockColumns = 128;
  ScaledSumAxis* last = plan.axes + plan.axis_count - 1;
  const ScaledSumAxis row_axis = last[-1], column_axis = last[0];
  last[-1] = column_axis, last[0] = row_axis;
  const Combiner<T> combiner(plan);
  const Index rows = row_axis.size, columns = column_axis.size, strips = divide_up(columns, kBlockColumns);
  const Index size = combiner.size();
  context.for_tiles(size / (rows * columns) * strips, 1, 1.0 * size, [&](Index strip, Index) {
    alignas(kCacheLine) T block[kBlockColumns * kBlockRows];
    const Index origin = strip / strips * rows * columns, left = strip % strips * kBlockColumns;
    const Index width = min(kBlockColumns, columns - left), first = origin + left * rows;
    for (Index top = 0; top < rows; top += kBlockRows) {
      const Index height = min(kBlockRows, rows - top);
      if (height == rows) {
        for (Index i = 0; i < width * rows; i += kTile<T>)
          combiner.combine(block + i, first + i, min(kTile<T>, width * rows - i));
      } else {
        for (Index c = 0; c < width; c++)
          combiner.combine(block + c * height, first + c * rows + top, height);
      }
      transpose_copy(static_cast<T*>(plan.out) + origin + top * columns + left, columns, block, height, width,
                     height);
    }
  });
}

template <class T>
void run_scaled_sum(const Context& context, const ScaledSum& plan) {
  const auto is_contiguous = [&](int from_end) {
    const ScaledSumAxis& axis = plan.axes[plan.axis_count - from_end];
    return axis.left_stride <= 1 && axis.right_stride <= 1;
  };
  if (plan.axis_count > 1 && !is_contiguous(1) && is_contiguous(2)) return run_transposed<T>(context, plan);
  const Combiner<T> combiner(plan);
  context.for_tiles(combiner.size(), kTile<T>, 0.5 * combiner.size(), [&](Index first, Index count) {
    combiner.combine(static_cast<T*>(plan.out) + first, first, count);
  });
}

}  // namespace

// @kernels ScaledSum: scaled_sum
void scaled_sum(Context& context, const ScaledSum& plan) {
  with_compute_type(plan.dtype, [&](auto zero) { run_scaled_sum<decltype(zero)>(context, plan); });
}

}  // namespace loglik::LOGLIK_ISA
