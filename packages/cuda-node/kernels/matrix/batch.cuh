#pragma once

#include "../common/fault.cuh"

struct MatrixBatch {
  Index count, n;
  int* info;
  Fault* fault;

  // `place` is 0, or the 1-based place at which the matrix failed.
  DEVICE void report(Index matrix, int place) const {
    if (info) info[matrix] = place;
    if (place) recordFault(fault, matrix, Index(place));
  }
};
