// sin(πx) and cos(πx) on vectors and pairs, where the sign that they share does not matter.
#pragma once

#include "math.h"

namespace loglik::LOGLIK_ISA {

constexpr double kPi = 3.141592653589793;

// Of sin(πx) / x or of cos(πx), in x², by Taylor's series. It is long enough for |x| ≤ 1/2.
template <class T, bool kIsSine>
struct HalfTurnSeries {
  constexpr HalfTurnSeries() {
    double term = kIsSine ? kPi : 1;
    for (int i = 0, power = kIsSine; i < kCount; i++, power += 2)
      coefficients[i] = T(term), term *= -kPi * kPi / ((power + 1) * (power + 2));
  }

  static constexpr int kCount = kIsFloat<T> ? 7 : 11;
  T coefficients[kCount] = {};
};

// Whole half turns are taken off exactly. Each would negate both results.
template <class V, class T = LaneOf<V>>
class HalfTurns {
 public:
  explicit LOGLIK_INLINE HalfTurns(V x) {
    // From here on every number is whole.
    constexpr T kWhole = kIsFloat<T> ? T(0x1p23) : T(0x1p52);
    const V rounder = select(x < T(0), all<V>(-kWhole), all<V>(kWhole));
    rest_ = x - select(abs(x) < kWhole, (x + rounder) - rounder, x);
  }

  LOGLIK_INLINE V sine() const { return polynomial(kSine.coefficients, rest_ * rest_) * rest_; }
  LOGLIK_INLINE V cosine() const { return polynomial(kCosine.coefficients, rest_ * rest_); }

 private:
  static constexpr HalfTurnSeries<T, true> kSine{};
  static constexpr HalfTurnSeries<T, false> kCosine{};

  V rest_;
};

}  // namespace loglik::LOGLIK_ISA
