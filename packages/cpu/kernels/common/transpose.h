// Transposing copies. They exist for float and double.
#pragma once

#include "simd.h"

namespace loglik::LOGLIK_ISA {

// to[c · to_stride + r] = from[r · from_stride + c], touching nothing else.
template <class T>
void transpose_copy(T* to, Index to_stride, const T* from, Index from_stride, Index rows, Index columns);

// Gives each of up to `kLanes` rows a lane: to[c · step][r] = from[r · stride + c]. Spare lanes repeat the
// last row. It may read `readable` elements from `from`, and write columns up to a multiple of `kLanes`.
template <class T>
void rows_to_lanes(Vec<T>* to, Index step, const T* from, Index stride, Index rows, Index columns,
                   Index readable);

// The reverse. It may spoil what follows a row, in the first `spoilable` elements of `to`, but not these
// rows.
template <class T>
void lanes_to_rows(T* to, Index stride, const Vec<T>* from, Index step, Index rows, Index columns,
                   Index spoilable);

}  // namespace loglik::LOGLIK_ISA
