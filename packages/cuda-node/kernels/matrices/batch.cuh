#pragma once

#include "../common/fault.cuh"

// @arguments
struct MatrixBatch {
  Index count, n;
  int* info;
  Fault* fault;

  // `place` is 0, or the 1-based place at which the matrix failed. It is negated for a pivot that is not
  // finite.
  DEVICE void report(Index matrix, int place) const {
    if (info) info[matrix] = abs(place);
    if (place) recordFault(fault, matrix, Index(place));
  }
};

// A failure's place in the whole matrix, from that in a part which starts at row `first`.
DEVICE int placeFrom(int first, int place) { return place < 0 ? place - first : place + first; }
