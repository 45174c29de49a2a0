// The product of real matrices with no triangles, at any shape and in any layout.
#pragma once

#include "../common/convert.h"

namespace loglik::LOGLIK_ISA {

// A batch of matrices of any real dtype. One of the last two strides is 1.
struct Strided {
  Typed data;
  Index batch_stride, row_stride, column_stride;

  static Strided dense(Typed data, Index columns) { return {data, 0, columns, 1}; }

  Strided transposed() const { return {data, batch_stride, column_stride, row_stride}; }
  Strided from(Index matrix, Index row, Index column) const {
    char* first = data.at(matrix * batch_stride + row * row_stride + column * column_stride);
    return {{first, data.dtype}, batch_stride, row_stride, column_stride};
  }
};

template <class T>
Typed typed(const T* memory) {
  return {reinterpret_cast<char*>(const_cast<T*>(memory)), kDtypeOf<T>};
}

template <class T>
void add_into(T* sums, const T* terms, Index count);

// out = scale · left · right, or out += that. Only `depth` may be 0. An `out` that is added to has the dtype
// of the sums.
struct RealProduct {
  Index batch, rows, columns, depth;
  Strided left, right, out;
  bool accumulates = false;
  double scale = 1;
};

// How a product is made, with its sums in T. The order of each sum depends on the shape alone.
template <class T>
class Multiplier {
 public:
  Multiplier(const Context& context, const RealProduct& product);

  // At most 36 MiB, and a multiple of a cache line.
  size_t workspace_bytes() const { return (parts_size_ + workers_ * worker_size_) * sizeof(T); }
  void run(const Context& context, char* workspace) const;

 private:
  class Worker;

  void choose_method(const Context& context);
  void choose_blocks(const Context& context);
  void add_parts(const Context& context, T* parts) const;
  void deliver(const Strided& out, T* sums, Index stride, Index rows, Index columns, T* buffer) const;

  // It may be the transpose of the one that was given.
  RealProduct product_;
  double nanoseconds_;
  bool uses_dots_, is_right_in_place_, is_left_in_place_, is_out_in_place_;
  // The terms that are summed in registers, and those that one worker sums.
  Index chunk_, part_depth_, parts_;
  // The columns are cut into strips. A worker takes `height_` rows of one at a time, and stages
  // `staged_rows_`.
  Index strips_, width_, height_, staged_rows_;
  int workers_;
  Index tasks_;
  // In elements.
  size_t packed_size_, staged_size_, worker_size_, parts_size_;
};

}  // namespace loglik::LOGLIK_ISA
