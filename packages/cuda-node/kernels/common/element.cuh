// Real and complex numbers behind one set of operations.
#pragma once

#include "real.cuh"

template <class R>
struct alignas(2 * sizeof(R)) Complex {
  R re, im;
};
using Complex64 = Complex<float>;
using Complex128 = Complex<double>;

#define FOR_MATRIX_DTYPES(X) \
  X(float32, float)          \
  X(float64, double)         \
  X(complex64, Complex64)    \
  X(complex128, Complex128)

template <class T>
constexpr bool kIsComplex = !std::is_arithmetic_v<T>;

template <class R>
DEVICE R realPart(R x) {
  return x;
}
template <class R>
DEVICE R realPart(Complex<R> x) {
  return x.re;
}
template <class T>
using Real = std::conditional_t<std::is_same_v<T, double> || std::is_same_v<T, Complex128>, double, float>;

template <class T>
DEVICE T fromReal(Real<T> x) {
  if constexpr (kIsComplex<T>)
    return {x, 0};
  else
    return x;
}

template <class T>
DEVICE T allNaN() {
  if constexpr (kIsComplex<T>)
    return {notANumber<Real<T>>(), notANumber<Real<T>>()};
  else
    return notANumber<T>();
}

template <class R>
DEVICE R conjugate(R x, bool = true) {
  return x;
}
template <class R>
DEVICE Complex<R> conjugate(Complex<R> x, bool wanted = true) {
  return {x.re, wanted ? -x.im : x.im};
}

template <class R>
DEVICE Complex<R> operator+(Complex<R> a, Complex<R> b) {
  return {a.re + b.re, a.im + b.im};
}
template <class R>
DEVICE Complex<R> operator-(Complex<R> a, Complex<R> b) {
  return {a.re - b.re, a.im - b.im};
}
template <class R>
DEVICE Complex<R> operator-(Complex<R> a) {
  return {-a.re, -a.im};
}
template <class R>
DEVICE Complex<R> operator*(Complex<R> a, R b) {
  return {a.re * b, a.im * b};
}
template <class R>
DEVICE Complex<R> operator*(Complex<R> a, Complex<R> b) {
  return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

template <class R>
DEVICE void addProduct(R& sum, R a, R b) {
  sum = fma(a, b, sum);
}
template <class R>
DEVICE void addProduct(Complex<R>& sum, Complex<R> a, Complex<R> b) {
  sum.re = fma(-a.im, b.im, fma(a.re, b.re, sum.re));
  sum.im = fma(a.im, b.re, fma(a.re, b.im, sum.im));
}

template <class R>
DEVICE R reciprocal(R x) {
  return 1 / x;
}
template <class R>
DEVICE Complex<R> reciprocal(Complex<R> x) {
  // Scaled first, so that the squares neither overflow nor vanish.
  const R scale = 1 / fmax(fabs(x.re), fabs(x.im)), re = x.re * scale, im = x.im * scale;
  return Complex<R>{re, -im} * (scale / (re * re + im * im));
}

// Finite, and not so near 0 that its reciprocal overflows.
template <class R>
DEVICE bool isInvertible(R x) {
  return fabs(x) > R(sizeof(R) == 4 ? 0x1p-128 : 0x1p-1024) && isfinite(x);
}
template <class R>
DEVICE bool isInvertible(Complex<R> x) {
  return (isInvertible(x.re) || isInvertible(x.im)) && isfinite(x.re) && isfinite(x.im);
}

template <class R>
DEVICE R sumOverWarp(R x) {
  for (int step = 16; step > 0; step >>= 1) x += __shfl_xor_sync(kWholeWarp, x, step);
  return x;
}
template <class R>
DEVICE Complex<R> sumOverWarp(Complex<R> x) {
  return {sumOverWarp(x.re), sumOverWarp(x.im)};
}

// A row of `width` elements in shared memory, padded so that a lane a row meets no bank conflict.
template <class T>
__host__ __device__ constexpr int paddedWidth(int width) {
  constexpr int kPerAccess = 16 / sizeof(T);
  return ((width + kPerAccess - 1) / kPerAccess + 1 | 1) * kPerAccess;
}
