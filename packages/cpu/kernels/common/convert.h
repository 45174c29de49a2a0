// Lets a kernel written for float or double work on any dtype, a cached tile at a time.
#pragma once

#include "context.h"

namespace loglik::LOGLIK_ISA {

// The elements that a kernel keeps on its stack for each operand.
template <class T>
constexpr Index kTile = 4096 / sizeof(T);

// From any real or integer dtype.
void read_into(float* to, Array from, Index offset, Index count);
void read_into(double* to, Array from, Index offset, Index count);

// To a dtype that is computed in the source's type.
void write_from(Array to, Index offset, const float* from, Index count);
void write_from(Array to, Index offset, const double* from, Index count);

double read_number(Array from, Index offset);

// The memory itself if it holds T, else a converted copy in `buffer`.
template <class T>
LOGLIK_INLINE const T* read(Array from, Index offset, Index count, T* buffer) {
  if (from.dtype == kDtypeOf<T>) return from.as<T>() + offset;
  read_into(buffer, from, offset, count);
  return buffer;
}

// Where to put results that `commit` will be given: the memory itself if it holds T, else `buffer`.
template <class T>
LOGLIK_INLINE T* destination(Array to, Index offset, T* buffer) {
  return to && to.dtype == kDtypeOf<T> ? to.as<T>() + offset : buffer;
}

template <class T>
LOGLIK_INLINE void commit(Array to, Index offset, const T* results, Index count) {
  if (to && to.dtype != kDtypeOf<T>) write_from(to, offset, results, count);
}

}  // namespace loglik::LOGLIK_ISA
