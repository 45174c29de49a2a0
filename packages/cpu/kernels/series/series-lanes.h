// Moves the vectors and matrices of some series between their tensors and the lanes of float64 numbers.
#pragma once

#include "../common/convert.h"

namespace loglik::LOGLIK_ISA {

// @arguments
struct SeriesOperand {
  const void* memory;
  Index series_stride, step_stride;
};

// A matrix as doubles: its element (i, j) of lane l is at data[(i · stride + j) · lanes + l].
struct LaneView {
  double* data;
  int rows, columns, stride;
};

enum class Form { kGeneral, kSymmetric, kCovariance };

struct SeriesLanes {
  bool is_float;
  // Lanes from `count` on repeat the last series.
  int lanes, count;
  Index first;
  // Of the first series in a result.
  Index place;

  // A symmetric matrix is its lower triangle.
  void read(const LaneView& to, const SeriesOperand& from, Index step, Form form) const;

  // To item `step` of each series' `steps`, times its lane's scale. A scale of 0 gives 0, whatever the matrix
  // holds. A covariance has no negative variance.
  void write(void* to, Index steps, Index step, const LaneView& from, Form form, const double* scales) const;
};

}  // namespace loglik::LOGLIK_ISA
