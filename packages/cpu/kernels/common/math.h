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
  // Here the power of two has no bits set, and the result is 0.
  static constexpr float kExpUnderflow = -88;
  static constexpr int kExpHeadroom = 0;
  // Beyond these, exp rounds to 0 or overflows.
  static constexpr float kExpLowest = -110, kExpHighest = 89;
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
  static constexpr double kExpUnderflow = -750;
  // The power of two is built this much too large and scaled back, so that results can be subnormal.
  static constexpr int kExpHeadroom = 60;
  static constexpr double kExpLowest = -750, kExpHighest = 710;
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

// Σ coefficients[kFirst + i] · xⁱ.
template <int kFirst = 0, class V, int kEnd>
LOGLIK_INLINE V polynomial(const LaneOf<V> (&coefficients)[kEnd], V x) {
  constexpr int kCount = kEnd - kFirst;
  const auto coefficient = [&](int i) LOGLIK_LAMBDA { return all<V>(coefficients[kFirst + i]); };
  if constexpr (!kHasFma && (kCount == 5 || kCount == 6)) {
    // Without fused steps Horner's chain is twice as long, and its latency sets the pace. Pairs of terms
    // halve it.
    const V square = x * x;
    const auto terms = [&](int i) LOGLIK_LAMBDA { return fma(x, coefficient(i + 1), coefficient(i)); };
    return fma(fma(kCount == 6 ? terms(kCount - 2) : coefficient(4), square, terms(2)), square, terms(0));
  }
  V sum = coefficient(kCount - 1);
  unrolled<kCount - 1>([&](auto i) LOGLIK_LAMBDA { sum = fma(sum, x, coefficient(kCount - 2 - i)); });
  return sum;
}

// x as n · ln 2 + r, with n whole and r small.
template <class V, int kOffset>
struct ExpArgument {
  using T = LaneOf<V>;
  using C = MathConstants<T>;

  explicit LOGLIK_INLINE ExpArgument(V x) {
    encoded = fma(x, all<V>(1.4426950408889634), all<V>(C::kRounder + kOffset));
    n = encoded - (C::kRounder + kOffset);
    // As a float, ln 2 is off by only 2e-9, so one step is enough if the product is not rounded.
    r = kHasFma && kIsFloat<T> ? fnma(n, all<V>(0.6931471805599453), x)
                               : fnma(n, all<V>(C::kLn2Low), fnma(n, all<V>(C::kLn2High), x));
  }

  // `encoded` has n + `kOffset` in its low bits.
  V encoded, n, r;
};

// The power of two whose biased exponent is in the low bits of `encoded`.
template <class V, class T = LaneOf<V>>
LOGLIK_INLINE V power_of_two(V encoded) {
  using C = MathConstants<T>;
  return each(encoded,
              [](Vec<T> v) LOGLIK_LAMBDA { return (Vec<T>)((typename C::Bits)v << C::kFractionBits); });
}

template <class V, class T = LaneOf<V>>
LOGLIK_INLINE V without_headroom(V value) {
  constexpr int kHeadroom = MathConstants<T>::kExpHeadroom;
  return kHeadroom ? value * (T(1) / T(uint64_t(1) << kHeadroom)) : value;
}

// value · 2ⁿ, even where 2ⁿ is out of range.
template <class V, class T = LaneOf<V>>
LOGLIK_INLINE V times_power(V value, const ExpArgument<V, 2 * MathConstants<T>::kBias>& argument) {
#if defined(__AVX512F__)
  return each(value, argument.n, [](Vec<T> value, Vec<T> n) LOGLIK_LAMBDA -> Vec<T> {
    if constexpr (kIsFloat<T>) return _mm512_maskz_scalef_ps(0xffff, value, n);
    if constexpr (!kIsFloat<T>) return _mm512_maskz_scalef_pd(0xff, value, n);
  });
#else
  return each(value, argument.encoded, [](Vec<T> value, Vec<T> encoded) LOGLIK_LAMBDA {
    const auto whole = (typename MathConstants<T>::Bits)encoded, half = whole >> 1;
    return value * power_of_two((Vec<T>)half) * power_of_two((Vec<T>)(whole - half));
  });
#endif
}

// For x between `kExpLowest` and `kExpHighest`.
template <class V, class T = LaneOf<V>>
LOGLIK_INLINE V exp_clamped(V x) {
  const ExpArgument<V, 2 * MathConstants<T>::kBias> argument(x);
  return times_power(polynomial(MathConstants<T>::kExp, argument.r), argument);
}

template <class V, class T = LaneOf<V>>
LOGLIK_INLINE V exp(V x) {
  using C = MathConstants<T>;
  return exp_clamped(min(all<V>(C::kExpHighest), max(all<V>(C::kExpLowest), x)));
}

// For x ≤ 0, in fewer steps.
template <class V, class T = LaneOf<V>>
LOGLIK_INLINE V exp_nonpositive(V x) {
  using C = MathConstants<T>;
  if constexpr (kVectorBytes == 64) return exp_clamped(max(all<V>(C::kExpLowest), x));
  const ExpArgument<V, C::kBias + C::kExpHeadroom> argument(max(all<V>(C::kExpUnderflow), x));
  return without_headroom(polynomial(C::kExp, argument.r) * power_of_two(argument.encoded));
}

// exp(x) as power · (1 + excess). Near 0 the power is 1, and the excess has all of exp(x) - 1. The power is
// the nearest, so it overflows up to √2 times sooner than exp(x).
template <class V, class T = LaneOf<V>>
struct ExpParts {
  explicit LOGLIK_INLINE ExpParts(V x) {
    using C = MathConstants<T>;
    x = min(all<V>(C::kExpHighest), max(all<V>(C::kExpUnderflow), x));
    // Only a double's power may be subnormal, which takes more steps.
    const ExpArgument<V, (kIsFloat<T> ? 1 : 2) * C::kBias> argument(x);
    if constexpr (kIsFloat<T>) power = power_of_two(argument.encoded);
    if constexpr (!kIsFloat<T>) power = times_power(all<V>(1), argument);
    excess = polynomial<1>(C::kExp, argument.r) * argument.r;
  }

  V power, excess;
};

constexpr double factorial(int n) { return n > 1 ? n * factorial(n - 1) : 1; }

// exp(x) - 1 - x, for |x| ≤ 1, or if `kIsHalved` for half that, by Taylor's series.
template <bool kIsHalved = false, class V, class T = LaneOf<V>>
LOGLIK_INLINE V exp_beyond_linear(V x) {
  constexpr int kDegree = kIsHalved ? (kIsFloat<T> ? 7 : 15) : kIsFloat<T> ? 11 : 19;
  V sum = all<V>(0);
  unrolled<kDegree - 1>([&](auto i) LOGLIK_LAMBDA {
    constexpr T kCoefficient = T(1 / factorial(kDegree - decltype(i){}));
    sum = fma(sum, x, all<V>(kCoefficient));
  });
  return sum * x * x;
}

// ln(1 + x), for x from -1/2 to 1, given s = x / (x + 2).
template <class V, class T = LaneOf<V>>
LOGLIK_INLINE V log1p_reduced(V x, V s) {
  // This is 2 atanh(s), with 2s written as x - xs so that the leading term is exact.
  const V z = s * s;
  return fnma(s, fnma(z, polynomial(MathConstants<T>::kAtanh, z), x), x);
}

template <class V, class T = LaneOf<V>>
LOGLIK_INLINE V log1p_reduced(V x) {
  return log1p_reduced(x, x / (x + T(2)));
}

// Positive and finite too.
template <class V, class T = LaneOf<V>>
LOGLIK_INLINE auto is_normal(V x) {
  return (x >= kSmallestNormal<T>)&(x < kInfinity<T>);
}

// x · 2^shift as 2ⁿ · (1 + excess), with 1 + excess between √½ and √2, where `is_normal(x)`.
template <class V, class T = LaneOf<V>>
struct LogArgument {
  using C = MathConstants<T>;

  explicit LOGLIK_INLINE LogArgument(V x, T shift = 0) {
    using Bits = typename C::Bits;
    const Bits one = (Bits)splat(T(1)), to_next_power = one - (Bits)splat(T(0.7071067811865476));
    const auto exponent = [=](Vec<T> v)
                              LOGLIK_LAMBDA { return ((Bits)v + to_next_power) >> C::kFractionBits; };
    const V fraction = each(x, [=](Vec<T> v) LOGLIK_LAMBDA {
      return (Vec<T>)((Bits)v - (exponent(v) << C::kFractionBits) + one);
    });
    const V biased =
        each(x, [=](Vec<T> v) LOGLIK_LAMBDA { return (Vec<T>)(exponent(v) | (Bits)splat(C::kRounder)); });
    n = biased - (C::kRounder + C::kBias - shift);
    excess = fraction - T(1);
  }

  LOGLIK_INLINE V log() const { return fma(n, all<V>(C::kLn2High), low_part()); }
  // y less the logarithm, which is not rounded to its own size first.
  LOGLIK_INLINE V subtract_log_from(V y) const { return fnma(n, all<V>(C::kLn2High), y) - low_part(); }

  V n, excess;

 private:
  LOGLIK_INLINE V low_part() const { return fma(n, all<V>(C::kLn2Low), log1p_reduced(excess)); }
};

// ln(x · 2^shift), where `is_normal(x)`.
template <class V, class T = LaneOf<V>>
LOGLIK_INLINE V log_normal(V x, T shift = 0) {
  return LogArgument<V>(x, shift).log();
}

// ln(1 + x), for a finite x ≥ 0.
template <class V, class T = LaneOf<V>>
LOGLIK_INLINE V log1p_nonnegative(V x) {
  LogArgument<V> argument(x + T(1));
  // Below √2 - 1 the excess is x itself, which adding 1 has rounded.
  argument.excess = select(x > T(0.4), argument.excess, x);
  return argument.log();
}

template <class V, class T = LaneOf<V>>
LOGLIK_NOINLINE V log_anywhere(V x) {
  const V finite = x < kSmallestNormal<T> ? log_normal(x * T(0x1p60), T(-60)) : log_normal(x);
  const V edge = x == T(0) ? splat(-kInfinity<T>) : splat(kNaN<T>);
  return x > T(0) ? (x < kInfinity<T> ? finite : x) : edge;
}

template <class V, class T = LaneOf<V>>
LOGLIK_INLINE V log(V x) {
  return LOGLIK_UNLIKELY(any(~is_normal(x))) ? each(x, log_anywhere<Vec<T>>) : log_normal(x);
}

}  // namespace loglik::LOGLIK_ISA
