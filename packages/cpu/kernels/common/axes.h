#pragma once

#include "context.h"

namespace loglik::LOGLIK_ISA {

// Core's MAX_AXES.
constexpr int kMaxAxes = 8;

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

  // Whether `total` elements from `first` on are neighbours in memory.
  bool is_dense(Index first, Index total) const {
    return last_stride() == 1 && (count == 1 || first % last_size() + total <= last_size());
  }

  // Copies `total` elements from `first` on.
  template <class T>
  void copy_out(T* to, const T* from, Index first, Index total) const {
    const Index stride = last_stride();
    for_runs(first, total, [&](Index done, Index offset, Index length) LOGLIK_LAMBDA {
      if (stride == 1) return copy(to + done, from + offset, length);
      if (stride == 0) return fill(to + done, length, from[offset]);
      for (Index i = 0; i < length; i++) to[done + i] = from[offset + i * stride];
    });
  }

  // The same elements where they lie, if they are neighbours, and else a copy in `buffer`.
  template <class T>
  LOGLIK_INLINE const T* read(const T* from, Index first, Index total, T* buffer) const {
    if (is_dense(first, total)) return from + offset(first);
    copy_out(buffer, from, first, total);
    return buffer;
  }

  int count = 0;
  // One more, for the parts of a complex number.
  Index sizes[kMaxAxes + 1], strides[kMaxAxes + 1];
};

}  // namespace loglik::LOGLIK_ISA
