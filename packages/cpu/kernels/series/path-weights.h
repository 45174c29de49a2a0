// The two arithmetics of a CTC lattice. A weight is two numbers: one logarithm would lose a digit for each
// tenfold of frames, and one scale for a frame's states would let those that matter later underflow.
#pragma once

#include "../common/math.h"

namespace loglik::LOGLIK_ISA {

// With `major` at -Infinity there is no path. `minor` is always finite.
template <class T>
struct Weight {
  Vec<T> major, minor;
};

template <class T>
struct Joined {
  Weight<T> weight;
  // The part of it, from 0 to 1, that came from the second of the two.
  Vec<T> share;
};

// Sums over paths. A weight is 2^major · minor, where `major` is whole, so it keeps its relative accuracy.
template <class T>
struct AllPaths {
  using V = Vec<T>;
  using C = MathConstants<T>;
  using Bits = typename C::Bits;
  static constexpr T kMinorOfOne = 1;

  static LOGLIK_INLINE Joined<T> join(Weight<T> first, Weight<T> second) {
    const V lead = first.major - second.major;
    const V of_second = second.minor * shrink(-lead), sum = fma(first.minor, shrink(lead), of_second);
    return {{max(first.major, second.major), sum}, of_second / sum};
  }

  // exp(x), for x ≤ 0.
  static LOGLIK_INLINE Weight<T> factor(V x) {
    const ExpArgument<V, 0> argument(x);
    // The remainder means nothing for a mask, or for an x whose own rounding is larger.
    return {argument.n, polynomial(C::kExp, min(max(argument.r, splat(T(-1))), splat(T(1))))};
  }

  // Leaves `minor` from 1 to 2.
  static LOGLIK_INLINE Weight<T> times(Weight<T> weight, Weight<T> factor) {
    const Bits product = (Bits)(weight.minor * factor.minor), one = (Bits)splat(T(1));
    const V carry = (V)(product >> C::kFractionBits | (Bits)splat(C::kRounder)) - (C::kRounder + C::kBias);
    return {weight.major + (factor.major + carry), (V)((product & ~(Bits)splat(kInfinity<T>)) | one)};
  }

  static double log_of(T major, T minor) {
    return major * 0.6931471805599453 + log_normal(splat(double(minor)))[0];
  }

 private:
  // 2^min(n, 0) for a whole n, with 0 for what would be subnormal. NaN, from two missing paths, gives 1.
  static LOGLIK_INLINE V shrink(V n) {
    return power_of_two(max(min(n, V{}), splat(T(-C::kBias))) + (C::kRounder + C::kBias));
  }
};

// Keeps the likeliest path. Its logarithm is major + minor, where `minor` gathers the rounding errors.
template <class T>
struct BestPath {
  using V = Vec<T>;
  static constexpr T kMinorOfOne = 0;

  // A tie goes to the first.
  static LOGLIK_INLINE Joined<T> join(Weight<T> first, Weight<T> second) {
    const auto wins = second.major - first.major > first.minor - second.minor;
    return {{select(wins, second.major, first.major), select(wins, second.minor, first.minor)},
            where(wins, splat(T(1)))};
  }

  static LOGLIK_INLINE V factor(V x) { return x; }

  static LOGLIK_INLINE Weight<T> times(Weight<T> weight, V x) {
    const V total = weight.major + x;
    // Neither is positive, so the lesser is the larger in magnitude.
    const V error = max(weight.major, x) - (total - min(weight.major, x));
    return {total, weight.minor + where(total > -kInfinity<T>, error)};
  }

  static double log_of(T major, T minor) { return double(major) + minor; }
};

}  // namespace loglik::LOGLIK_ISA
