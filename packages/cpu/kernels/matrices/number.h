// One arithmetic for real and complex numbers, so that each matrix algorithm is written once.
#pragma once

#include "../common/context.h"

namespace loglik::LOGLIK_ISA {

// V is a float, a double or a vector of them. A complex vector keeps its real and imaginary parts apart.
template <class V, int kParts>
struct Number {
  V part[kParts];
};

template <class T, int kPartCount>
struct Field {
  static constexpr int kParts = kPartCount;
  static constexpr bool kIsComplex = kParts == 2;
  static constexpr Index kWidth = kLanes<T>;
  // Of one multiply-add when the vectors are full, roughly.
  static constexpr double kNanoseconds = 0.25 * kParts * kParts / kWidth;

  using Real = T;
  using Scalar = Number<T, kParts>;
  using Pack = Number<Vec<T>, kParts>;
};

// Calls body(Field{}) for a matrix dtype.
template <class Body>
LOGLIK_INLINE void with_field(Dtype dtype, Body body) {
  if (dtype == Dtype::kFloat64) return body(Field<double, 1>{});
  if (dtype == Dtype::kComplex128) return body(Field<double, 2>{});
  [[maybe_unused]] FlushTinyResults<float> flush;
  dtype == Dtype::kFloat32 ? body(Field<float, 1>{}) : body(Field<float, 2>{});
}

#define LOGLIK_FOR_EACH_FIELD(Template)       \
  template struct Template<Field<float, 1>>;  \
  template struct Template<Field<double, 1>>; \
  template struct Template<Field<float, 2>>;  \
  template struct Template<Field<double, 2>>

template <class V, int kParts>
LOGLIK_INLINE Number<V, kParts> conj(Number<V, kParts> a) {
  if constexpr (kParts == 2) a.part[1] = -a.part[1];
  return a;
}

template <class V, int kParts>
LOGLIK_INLINE Number<V, kParts> operator+(Number<V, kParts> a, Number<V, kParts> b) {
  a.part[0] += b.part[0];
  if constexpr (kParts == 2) a.part[1] += b.part[1];
  return a;
}

template <class V, int kParts>
LOGLIK_INLINE Number<V, kParts> operator-(Number<V, kParts> a, Number<V, kParts> b) {
  a.part[0] -= b.part[0];
  if constexpr (kParts == 2) a.part[1] -= b.part[1];
  return a;
}

template <class V, int kParts>
LOGLIK_INLINE Number<V, kParts> scaled(Number<V, kParts> a, V factor) {
  a.part[0] *= factor;
  if constexpr (kParts == 2) a.part[1] *= factor;
  return a;
}

template <class V, int kParts>
LOGLIK_INLINE Number<V, kParts> operator*(Number<V, kParts> a, Number<V, kParts> b) {
  if constexpr (kParts == 1) {
    return {{a.part[0] * b.part[0]}};
  } else {
    return {{a.part[0] * b.part[0] - a.part[1] * b.part[1], a.part[0] * b.part[1] + a.part[1] * b.part[0]}};
  }
}

// sum += a · b, or conj(a) · b. For vectors.
template <bool kConjugate, class V, int kParts>
LOGLIK_INLINE void add_product(Number<V, kParts>& sum, Number<V, kParts> a, Number<V, kParts> b) {
  sum.part[0] = fma(a.part[0], b.part[0], sum.part[0]);
  if constexpr (kParts == 2) {
    sum.part[1] = fma(a.part[0], b.part[1], sum.part[1]);
    sum.part[0] =
        kConjugate ? fma(a.part[1], b.part[1], sum.part[0]) : fnma(a.part[1], b.part[1], sum.part[0]);
    sum.part[1] =
        kConjugate ? fnma(a.part[1], b.part[0], sum.part[1]) : fma(a.part[1], b.part[0], sum.part[1]);
  }
}

template <class T, int kParts>
LOGLIK_INLINE Number<Vec<T>, kParts> spread(Number<T, kParts> a) {
  if constexpr (kParts == 1) {
    return {{splat(a.part[0])}};
  } else {
    return {{splat(a.part[0]), splat(a.part[1])}};
  }
}

// For vectors. Scaling first keeps a complex number's squared magnitude in range.
template <class V, int kParts>
LOGLIK_INLINE Number<V, kParts> reciprocal(Number<V, kParts> a) {
  const V one = V{} + 1;
  if constexpr (kParts == 1) {
    return {{one / a.part[0]}};
  } else {
    // A scale that is itself subnormal could be flushed to 0.
    const V scale = one / min(one / kSmallestNormal<LaneOf<V>>, max(abs(a.part[0]), abs(a.part[1])));
    a = scaled(a, scale);
    return scaled(conj(a), scale / (a.part[0] * a.part[0] + a.part[1] * a.part[1]));
  }
}

// Whether a factor's diagonal can hold it: it is finite, and so is its reciprocal. For vectors.
template <class V, int kParts>
LOGLIK_INLINE auto is_invertible(Number<V, kParts> a) {
  using T = LaneOf<V>;
  constexpr T kOverflowsWhenInverted = kSmallestNormal<T> / 4;
  const V first = abs(a.part[0]), last = abs(a.part[kParts - 1]);
  return (first < kInfinity<T>)&(last < kInfinity<T>)&(max(first, last) > kOverflowsWhenInverted);
}

// A matrix in memory, by its strides. Transposing or reversing it moves no data.
template <class Element>
struct View {
  LOGLIK_INLINE Element& operator()(Index row, Index column) const {
    return data[row * row_stride + column * column_stride];
  }

  View from(Index row, Index column) const {
    return {&(*this)(row, column), row_stride, column_stride, is_conjugated};
  }
  View transposed() const { return {data, column_stride, row_stride, is_conjugated}; }
  View conjugated() const { return {data, row_stride, column_stride, !is_conjugated}; }
  View adjoint() const { return transposed().conjugated(); }
  View upside_down(Index rows) const {
    return {&(*this)(rows - 1, 0), -row_stride, column_stride, is_conjugated};
  }
  View mirrored(Index columns) const { return transposed().upside_down(columns).transposed(); }

  Element* data;
  Index row_stride, column_stride = 1;
  bool is_conjugated = false;
};

// @arguments
enum class Triangle : int32_t { kFull, kLower, kUpper };

}  // namespace loglik::LOGLIK_ISA
