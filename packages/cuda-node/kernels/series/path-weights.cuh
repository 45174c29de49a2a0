// The two arithmetics of a CTC lattice. A weight is two numbers, so that its relative accuracy does not fall
// with the number of frames.
#pragma once

#include "../common/real.cuh"

// With `major` at -Infinity there is no path. `minor` is always finite.
template <class C>
struct alignas(2 * sizeof(C)) Weight {
  C major, minor;
};

template <class C>
struct Joined {
  Weight<C> weight;
  // From which `share` finds how much of it came from the second of the two.
  C ofSecond;
};

// 2^min(n, 0) for a whole n, with 0 for what would be subnormal. NaN gives 1.
DEVICE float shrink(float n) {
  return __uint_as_float(__float_as_uint(fmaxf(fminf(n, 0), -127) + 12583039.0f) << 23);
}
DEVICE double shrink(double n) { return __hiloint2double((max(int(fmin(n, 0.0)), -1023) + 1023) << 20, 0); }

// exp(x) as 2^major · minor.
DEVICE Weight<float> splitExponential(float x) {
  const float n = rintf(x * 1.44269502f), rest = fmaf(x, 1.92596303e-8f, fmaf(x, 1.44269502f, -n));
  return {n, approximateExp2(fminf(fmaxf(rest, -1), 1))};
}
DEVICE Weight<double> splitExponential(double x) {
  const double n = rint(x * 1.4426950408889634);
  const double rest = fma(n, -2.3190468138462996e-17, fma(n, -0.6931471805599453, x));
  return {n, exp(fmin(fmax(rest, -1.0), 1.0))};
}

// A positive number as 2^major · minor, with `minor` from 1 to 2.
DEVICE Weight<float> splitExponent(float x) {
  const unsigned bits = __float_as_uint(x);
  return {__uint_as_float(bits >> 23 | 0x4b000000) - 8388735.0f,
          __uint_as_float(bits & 0x7fffff | 0x3f800000)};
}
DEVICE Weight<double> splitExponent(double x) {
  const int high = __double2hiint(x);
  return {double((high >> 20) - 1023), __hiloint2double(high & 0xfffff | 0x3ff00000, __double2loint(x))};
}

// Sums over paths. A weight is 2^major · minor, where `major` is whole.
template <class C>
struct AllPaths {
  static constexpr bool kAligns = false;
  static constexpr C kMinorOfOne = 1;

  DEVICE static Joined<C> join(Weight<C> first, Weight<C> second) {
    const C lead = first.major - second.major;
    const C ofSecond = second.minor * shrink(-lead), sum = fma(first.minor, shrink(lead), ofSecond);
    return {{fmax(first.major, second.major), sum}, ofSecond};
  }

  DEVICE static C share(Joined<C> joined) {
    return joined.ofSecond == joined.weight.minor ? C(1)
                                                  : joined.ofSecond * quickReciprocal(joined.weight.minor);
  }

  DEVICE static Weight<C> factor(C logFactor) { return splitExponential(logFactor); }

  DEVICE static Weight<C> times(Weight<C> weight, Weight<C> factor) {
    const Weight<C> product = splitExponent(weight.minor * factor.minor);
    return {weight.major + factor.major + product.major, product.minor};
  }

  DEVICE static double logOf(Weight<C> weight) {
    return weight.major * 0.6931471805599453 + log(double(weight.minor));
  }
};

// Keeps the likeliest path. Its logarithm is major + minor, where `minor` gathers the rounding errors.
template <class C>
struct BestPath {
  static constexpr bool kAligns = true;
  static constexpr C kMinorOfOne = 0;

  // A tie goes to the first.
  DEVICE static Joined<C> join(Weight<C> first, Weight<C> second) {
    const bool wins = second.major - first.major > first.minor - second.minor;
    return {wins ? second : first, C(wins)};
  }

  DEVICE static C share(Joined<C> joined) { return joined.ofSecond; }
  DEVICE static C factor(C logFactor) { return logFactor; }

  DEVICE static Weight<C> times(Weight<C> weight, C logFactor) {
    // Neither is positive, so the lesser is the larger in magnitude.
    const C total = weight.major + logFactor;
    const C error = fmax(weight.major, logFactor) - (total - fmin(weight.major, logFactor));
    return {total, weight.minor + (total > -C(INFINITY) ? error : C(0))};
  }

  DEVICE static double logOf(Weight<C> weight) { return double(weight.major) + weight.minor; }
};
