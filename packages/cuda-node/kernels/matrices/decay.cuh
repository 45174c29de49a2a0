// exp(-x) for x ≥ 0. The library's branches, and so a thread's cells could not share its time or constants.
#pragma once

#include "../common/kernel.cuh"

// (exp(r) - 1 - r) / r² for |r| ≤ ln 2 / 2, fitted at Chebyshev's nodes. It leaves exp(r) an error of 2e-17.
__constant__ double kExponentialTerms[10] = {
    2.510038549551032e-08,  2.7620088445409746e-07, 2.7557268459997064e-06, 2.4801521295954376e-05,
    0.00019841269863053618, 0.0013888888917213717,  0.008333333333330062,   0.04166666666662413,
    0.16666666666666669,    0.5000000000000001};

// From here on the result is 0.
constexpr int kSpentDecay = 750;

// These two are for an x of at most that.
DEVICE float boundedDecayOf(float x) { return exp(-x); }

DEVICE double boundedDecayOf(double x) {
  constexpr double kRounder = 0x1.8p52;
  const double rounded = fma(x, -1.4426950408889634, kRounder), twos = rounded - kRounder;
  const double r = fma(twos, -2.3190468138462996e-17, fma(twos, -0.6931471805599453, -x));
  double sum = kExponentialTerms[0];
#pragma unroll
  for (int i = 1; i < 10; i++) sum = fma(sum, r, kExponentialTerms[i]);
  // Scaled in two steps, so that a subnormal result is rounded once.
  sum = fma(fma(sum, r, 1.0), r, 1.0) * 0x1p-64;
  return sum * __hiloint2double((__double2loint(rounded) + 1023 + 64) << 20, 0);
}

template <class T>
DEVICE T decayOf(T x) {
  return boundedDecayOf(x > kSpentDecay ? T(kSpentDecay) : x);
}
