// Lets a kernel written for float or double work on any dtype, a cached tile at a time.
#pragma once

#include "context.h"

namespace loglik::LOGLIK_ISA {

// The elements that a kernel keeps on its stack for each operand.
template <class T>
constexpr Index kTile = 4096 / sizeof(T);

// From any real or integer dtype.
void read_into(float* to, Typed from, Index offset, Index count);
void read_into(double* to, Typed from, Index offset, Index count);

// To a real dtype that is no wider. Doubles reach 16 bits by way of float, as a kernel's results do.
void write_from(Typed to, Index offset, const float* from, Index count);
void write_from(Typed to, Index offset, const double* from, Index count);

double read_number(Typed from, Index offset);

// To the first element of a float32 or float64 tensor.
inline void write_number(Typed to, double value) {
  to.dtype == Dtype::kFloat32 ? void(*to.as<float>() = float(value)) : void(*to.as<double>() = value);
}

// A number, unless `tensor` is there.
// @arguments
struct NumberOrTensor {
  double number;
  Typed tensor;

  double first() const { return tensor ? read_number(tensor, 0) : number; }
};

// The memory itself if it holds T, else a converted copy in `buffer`.
template <class T>
LOGLIK_INLINE const T* read(Typed from, Index offset, Index count, T* buffer) {
  if (from.dtype == kDtypeOf<T>) return from.as<T>() + offset;
  read_into(buffer, from, offset, count);
  return buffer;
}

// Where to put results that `commit` will be given: the memory itself if it holds T, else `buffer`.
template <class T>
LOGLIK_INLINE T* destination(Typed to, Index offset, T* buffer) {
  return to && to.dtype == kDtypeOf<T> ? to.as<T>() + offset : buffer;
}

template <class T>
LOGLIK_INLINE void commit(Typed to, Index offset, const T* results, Index count) {
  if (to && to.dtype != kDtypeOf<T>) write_from(to, offset, results, count);
}

}  // namespace loglik::LOGLIK_ISA
