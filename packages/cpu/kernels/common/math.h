// exp and log on vectors and pairs, to about three units in the last place. NaN gives NaN.
// The polynomials are fitted for a small largest relative error on their ranges.
#pragma once

#include "pair.h"

namespace loglik::LOGLIK_ISA {

template <class T>
struct MathConstants;

template <>
struct MathConstants<float> {
  using Bits = Vec<uint32_t>;
  static constexpr int kFractionBits = 23, kBias = 127;
  // Adding it leaves a small integer in the low bits.
  static constexpr float kRounder = 0x1.8p23f;
  static constexpr float kLn2High = 0x1.62ep-1f, kLn2Low = 3.19461849e-5f;
  static constexpr float kSmallestNormal = 0x1p-126f;
  // Here the power of two has no bits set, and the result is 0.
  static constexpr float kExpUnderflow = -88;
  static constexpr int kExpHeadroom = 0;
  // exp(r) for |r| ≤ ln 2 / 2.
  static constexpr float kExp[] = {
      1, 0.999999707f, 0.499991495f, 0.166676362f, 0.0418979307f, 0.00829031483f};
  // (2 atanh(s) / s - 2) / s², in s², for |s| ≤ 1 / 3.
  static constexpr float kAtanh[] = {0.666666403f, 0.400075606f, 0.282366198f, 0.268514980f};
};

template <>
struct MathConstants<double> {
  using Bits = Vec<uint64_t>;
  static constexpr int kFractionBits = 52, kBias = 1023;
  static constexpr double kRounder = 0x1.8p52;
  static constexpr double kLn2High = 0x1.62e42feep-1, kLn2Low = 1.9082149292705877e-10;
  static constexpr double kSmallestNormal = 0x1p-1022;
  static constexpr double kExpUnderflow = -750;
  // The power of two is built this much too large and scaled back, so that results can be subnormal.
  static constexpr int kExpHeadroom = 60;
  static constexpr double kExp[] = {1,
                                    1,
                                    0.5000000000000001,
                                    0.16666666666666669,
                                    0.041666666666624164,
                                    0.008333333333330065,
                                    0.0013888888917196719,
                                    0.00019841269863040545,
                                    2.4801521322368692e-05,
                                    2.7557268480310024e-06,
                                    2.7620075879983367e-07,
                                    2.5100375832561234e-08};
  static constexpr double kAtanh[] = {
      0.6666666666666666,  0.40000000000014585, 0.2857142856710876,  0.22222222717427864, 0.18181789436132859,
      0.15385570064958623, 0.13314144209654935, 0.12001072809590713, 0.08800738486144674, 0.1616404561194353};
};

template <class V, int kCount>
LOGLIK_INLINE V polynomial(const LaneOf<V> (&coefficients)[kCount], V x) {
  if constexpr (!kHasFma && kCount == 6) {
    // Without fused steps Horner's chain is twice as long, and its latency sets the pace. Pairs of terms
    // halve it.
    const V square = x * x;
    const auto terms = [&](int i) LOGLIK_LAMBDA {
      return fma(x, all<V>(coefficients[i + 1]), all<V>(coefficients[i]));
    };
    return fma(fma(terms(4), square, terms(2)), square, terms(0));
  }
  V sum = all<V>(coefficients[kCount - 1]);
  unrolled<kCount - 1>([&](auto i)
                           LOGLIK_LAMBDA { sum = fma(sum, x, all<V>(coefficients[kCount - 2 - i])); });
  return sum;
}

// For x ≤ 0.
template <class V, class T = LaneOf<V>>
LOGLIK_INLINE V exp_nonpositive(V x) {
  using C = MathConstants<T>;
  constexpr T kBiasedRounder = C::kRounder + C::kBias + C::kExpHeadroom;
  x = max(all<V>(C::kExpUnderflow), x);
  const V rounded = fma(x, all<V>(1.4426950408889634), all<V>(kBiasedRounder));
  const V n = rounded - kBiasedRounder;
  // As a float, ln 2 is off by only 2e-9, so one step is enough if the product is not rounded.
  const V r = kHasFma && kIsFloat<T> ? fnma(n, all<V>(0.6931471805599453), x)
                                     : fnma(n, all<V>(C::kLn2Low), fnma(n, all<V>(C::kLn2High), x));
  const V power =
      each(rounded, [](Vec<T> v) LOGLIK_LAMBDA { return (Vec<T>)((typename C::Bits)v << C::kFractionBits); });
  const V result = polynomial(C::kExp, r) * power;
  return C::kExpHeadroom ? result * (T(1) / T(uint64_t(1) << C::kExpHeadroom)) : result;
}

template <class V, class T = LaneOf<V>>
LOGLIK_NOINLINE V exp_anywhere(V x) {
  const V small = exp_nonpositive(-abs(x));
  return x > T(0) ? T(1) / small : small;
}

template <class V, class T = LaneOf<V>>
LOGLIK_INLINE V exp(V x) {
  return LOGLIK_UNLIKELY(any(x > T(0))) ? each(x, exp_anywhere<Vec<T>>) : exp_nonpositive(x);
}

// ln(1 + x), for x from -1/2 to 1.
template <class V, class T = LaneOf<V>>
LOGLIK_INLINE V log1p_reduced(V x) {
  // This is 2 atanh(s), with 2s written as x - xs so that the leading term is exact.
  const V s = x / (x + T(2));
  const V z = s * s;
  return fnma(s, fnma(z, polynomial(MathConstants<T>::kAtanh, z), x), x);
}

// Positive and finite too.
template <class V, class T = LaneOf<V>>
LOGLIK_INLINE auto is_normal(V x) {
  return (x >= MathConstants<T>::kSmallestNormal) & (x < kInfinity<T>);
}

// ln(x · 2^shift), where `is_normal(x)`.
template <class V, class T = LaneOf<V>>
LOGLIK_INLINE V log_normal(V x, T shift = 0) {
  using C = MathConstants<T>;
  using Bits = typename C::Bits;
  const Bits one = (Bits)splat(T(1)), to_next_power = one - (Bits)splat(T(0.7071067811865476));
  const auto exponent = [=](Vec<T> v) LOGLIK_LAMBDA { return ((Bits)v + to_next_power) >> C::kFractionBits; };
  const V fraction = each(
      x, [=](Vec<T> v) LOGLIK_LAMBDA { return (Vec<T>)((Bits)v - (exponent(v) << C::kFractionBits) + one); });
  const V biased =
      each(x, [=](Vec<T> v) LOGLIK_LAMBDA { return (Vec<T>)(exponent(v) | (Bits)splat(C::kRounder)); });
  const V n = biased - (C::kRounder + C::kBias - shift);
  return fma(n, all<V>(C::kLn2High), fma(n, all<V>(C::kLn2Low), log1p_reduced(fraction - T(1))));
}

template <class V, class T = LaneOf<V>>
LOGLIK_NOINLINE V log_anywhere(V x) {
  const V finite = x < MathConstants<T>::kSmallestNormal ? log_normal(x * T(0x1p60), T(-60)) : log_normal(x);
  const V edge = x == T(0) ? splat(-kInfinity<T>) : splat(kNaN<T>);
  return x > T(0) ? (x < kInfinity<T> ? finite : x) : edge;
}

template <class V, class T = LaneOf<V>>
LOGLIK_INLINE V log(V x) {
  return LOGLIK_UNLIKELY(any(~is_normal(x))) ? each(x, log_anywhere<Vec<T>>) : log_normal(x);
}

}  // namespace loglik::LOGLIK_ISA
