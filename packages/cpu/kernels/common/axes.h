#pragma once

#include "context.h"

namespace loglik::LOGLIK_ISA {

// Core's MAX_AXES, and one for the parts of a complex number.
constexpr int kMaxAxes = 9;

// Axes with strides, the outermost first. A stride of 0 repeats an element.
struct Axes {
  // Drops an axis of 1, and joins one that continues the last.
  void add(Index size, Index stride) {
    if (size == 1) return;
    if (count > 0 && double(strides[count - 1]) == double(size) * stride) {
      sizes[count - 1] = saturate(double(sizes[count - 1]) * size);
      strides[count - 1] = stride;
      return;
    }
    sizes[count] = size, strides[count++] = stride;
  }

  Index size() const {
    double product = 1;
    for (int axis = 0; axis < count; axis++) product *= sizes[axis];
    return saturate(product);
  }

  Index last_size() const { return count ? sizes[count - 1] : 1; }
  Index last_stride() const { return count ? strides[count - 1] : 0; }

  // Of the element with this row-major index.
  Index offset(Index index) const {
    Index offset = 0;
    for (int axis = count - 1; axis > 0; axis--) {
      offset += index % sizes[axis] * strides[axis];
      index /= sizes[axis];
    }
    return count ? offset + index * strides[0] : 0;
  }

  // Calls body(done, offset, length) for the runs along the last axis of `total` elements from `first` on.
  template <class Body>
  LOGLIK_INLINE void for_runs(Index first, Index total, Body body) const {
    const Index run = last_size();
    const Index rows = count > 1 ? sizes[count - 2] : 1, row_stride = count > 1 ? strides[count - 2] : 0;
    Index column = first % run, row = first / run % rows, start = offset(first - column);
    for (Index done = 0; done < total;) {
      const Index length = min(total - done, run - column);
      body(done, start + column * last_stride(), length);
      done += length, column = 0, start += row_stride;
      if (++row == rows) row = 0, start = offset(first + done);
    }
  }

  int count = 0;
  Index sizes[kMaxAxes], strides[kMaxAxes];
};

}  // namespace loglik::LOGLIK_ISA
