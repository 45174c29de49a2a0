// The four real dtypes, and the arithmetic in which each is computed.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "kernel.cuh"

struct Float16 {
  unsigned short bits;
};
struct Bfloat16 {
  unsigned short bits;
};

#define FOR_REAL_DTYPES(X) \
  X(float16, Float16)      \
  X(bfloat16, Bfloat16)    \
  X(float32, float)        \
  X(float64, double)

template <class T>
using Compute = std::conditional_t<std::is_same_v<T, double>, double, float>;

template <class T>
DEVICE T widen(T x) {
  return x;
}
DEVICE float widen(Float16 x) { return __half2float(__ushort_as_half(x.bits)); }
DEVICE float widen(Bfloat16 x) { return __uint_as_float(unsigned(x.bits) << 16); }

template <class T, class C>
DEVICE T narrow(C x) {
  constexpr bool isDouble = std::is_same_v<C, double>;
  if constexpr (std::is_same_v<T, Float16>) {
    return {__half_as_ushort(isDouble ? __double2half(x) : __float2half_rn(x))};
  } else if constexpr (std::is_same_v<T, Bfloat16>) {
    return {__bfloat16_as_ushort(isDouble ? __double2bfloat16(x) : __float2bfloat16_rn(x))};
  } else {
    return T(x);
  }
}

template <class C>
DEVICE C notANumber() {
  return C(__uint_as_float(0x7fc00000u));
}
template <class C>
DEVICE C lowestFinite() {
  return sizeof(C) == 8 ? C(-1.7976931348623157e308) : C(-3.4028234e38f);
}

// The error is about |x| ulps, as rounding x itself would cause. Results below 2^-126 become 0.
DEVICE float exponential(float x) { return approximateExp2(x * 1.44269504f); }
DEVICE double exponential(double x) { return exp(x); }

// ln(1 + e) / e on [0, 1], to 2.2e-7. The hardware's logarithm has only an absolute bound near 1.
DEVICE float log1pRatio(float e) {
  const float terms[] = {0.0449866082f, -0.109022864f, 0.17847205f, -0.245368651f,
                         0.332840636f,  -0.499981803f, 1.0f};
  float sum = -0.00877894588f;
#pragma unroll
  for (int i = 0; i < 7; i++) sum = fmaf(sum, e, terms[i]);
  return sum;
}

// Of -1, or of a number from 0 on.
DEVICE float logOnePlus(float x) { return fabsf(x) < 1 ? x * log1pRatio(x) : __logf(1 + x); }
// log1p branches by size, and a warp would take both ways. The second term restores what 1 + x rounds off.
DEVICE double logOnePlus(double x) {
  const double sum = 1 + x;
  return log(sum) + (fabs(x) < 1 ? (x - (sum - 1)) * approximateReciprocal(float(sum)) : 0);
}

// A product that is skipped where `factor` is 0, even beside NaN or an infinity.
template <class C>
DEVICE C timesUnlessZero(C factor, C value) {
  return factor == 0 ? C(0) : factor * value;
}

// To an ulp, for a normal number.
DEVICE float quickReciprocal(float x) { return approximateReciprocal(x); }
DEVICE double quickReciprocal(double x) { return 1 / x; }
