// The pieces of ln Γ(t + 1), on vectors and pairs.
#pragma once

#include "math.h"

namespace loglik::LOGLIK_ISA {

// Stirling's series serves from here on.
constexpr int kStirlingStart = 8;

template <class T>
struct FactorialConstants;

template <>
struct FactorialConstants<float> {
  // ln Γ(1 + f) / (f · (f - 1)), in f - 1/2, for f from 0 to 1.
  static constexpr float kFraction[] = {0.483128952f,   -0.145959897f,   0.0629110539f,  -0.0313082732f,
                                        0.0168080977f,  -0.00943241148f, 0.00532599199f, -0.00313773641f,
                                        0.00244674466f, -0.00148748434f};
  static constexpr float kStirling[] = {1.f / 12, -1.f / 360, 1.f / 1260};
};

template <>
struct FactorialConstants<double> {
  static constexpr double kFraction[] = {
      0.4831289505409809,     -0.14595989591430608,    0.06291140107456439,    -0.031308487501010646,
      0.01679709863127416,    -0.009425622448525798,   0.005446457839126065,   -0.0032120740737152814,
      0.0019229163127905161,  -0.0011644145847310124,  0.000711519067515296,   -0.00043799307479613914,
      0.00027131373861446925, -0.0001689178215524898,  0.00010535512483785591, -6.614136022346414e-05,
      4.30276814976503e-05,   -2.7201673025504752e-05, 1.3186019073996835e-05, -8.355075869795276e-06,
      1.2140008083973406e-05, -7.760660152513445e-06};
  static constexpr double kStirling[] = {1. / 12,   -1. / 360,      1. / 1260, -1. / 1680,
                                         1. / 1188, -691. / 360360, 1. / 156,  -3617. / 122400};
};

// ln Γ(t + 1), for t from 0 to `kStirlingStart`. It is exactly 0 at 0 and at 1.
template <class V, class T = LaneOf<V>>
LOGLIK_INLINE V small_log_factorial(V t) {
  constexpr T kRounder = MathConstants<T>::kRounder;
  const V offset = t - ((t + kRounder) - kRounder), f = offset + where(offset < T(0), all<V>(1));
  V product = max(t, all<V>(1));
  unrolled<kStirlingStart - 2>([&](auto) LOGLIK_LAMBDA {
    t = t - T(1);
    product = product * max(t, all<V>(1));
  });
  return fma(f * (f - T(1)), polynomial(FactorialConstants<T>::kFraction, f - T(0.5)), log_normal(product));
}

// ln Γ(t + 1) - (t · ln t - t), from `kStirlingStart` on.
template <class V, class T = LaneOf<V>>
LOGLIK_INLINE V stirling_remainder(V t, V log_t) {
  constexpr T kHalfLogTwoPi = T(0.9189385332046728);
  const V inverse = T(1) / t, tail = polynomial(FactorialConstants<T>::kStirling, inverse * inverse);
  return fma(inverse, tail, fma(log_t, all<V>(0.5), all<V>(kHalfLogTwoPi)));
}

}  // namespace loglik::LOGLIK_ISA
