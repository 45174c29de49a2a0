// The loss and gradient of one cell. At an infinite logit they are the limits.
#pragma once

#include "sigmoid.cuh"

template <class C>
struct Cell {
  C loss, gradient;
};

// A cell whose target is 0, for gamma = 2 and no smoothing. One whose target is 1 is the same at -z.
template <bool IsHalf, class C>
DEVICE Cell<C> squaredCell(C z) {
  const Sigmoid<C> s(z);
  const C focus = s.p * s.p, entropy = fmax(z, C(0)) + s.tail;
  // q · entropy is at most 1 / e, so saturating changes only the NaN of 0 · Infinity.
  C focusSlope;
  if constexpr (sizeof(C) == 8)
    focusSlope = timesUnlessZero(s.q, entropy);
  else if constexpr (IsHalf)  // Beside p, q needs only an absolute accuracy, far within 16 bits.
    focusSlope = saturatedFma(-s.p, entropy, entropy);
  else
    focusSlope = saturatedFma(s.q, entropy, 0);
  return {focus * entropy, focus * fma(C(2), focusSlope, s.p)};
}

// The caller's gamma is gamma · exp(logitShift). So vast a gamma leaves only cells at which 1 - p is exp(-z),
// so its excess can come off the logit, which keeps both within float32.
// @arguments
struct Focusing {
  double gamma, logitShift, halfSmoothing;
};

template <class C>
struct FocalCells {
  const C gamma, logitShift, halfSmoothing;
  // Keeps 0 · Infinity out of a logit of -Infinity, where there is no smoothing or the focus vanishes.
  const C mostFromSmoothing = halfSmoothing == 0 ? C(0) : gamma == 0 ? C(INFINITY) : -lowestFinite<C>();

  DEVICE explicit FocalCells(const Focusing& given)
      : gamma(given.gamma), logitShift(given.logitShift), halfSmoothing(given.halfSmoothing) {}

  DEVICE bool isSquare() const { return gamma == 2 && halfSmoothing == 0; }

  // As squaredCell, for any gamma and smoothing.
  DEVICE Cell<C> negative(C z) const {
    const C shifted = z - logitShift;
    const Sigmoid<C> s(shifted);
    const C focus = gamma == 0 ? C(1) : exponential(-gamma * (fmax(-shifted, C(0)) + s.tail));
    const C entropy = fmax((1 - halfSmoothing) * z, fmin(-halfSmoothing * z, mostFromSmoothing)) + s.tail;
    const C slope = s.p - halfSmoothing;
    if constexpr (sizeof(C) == 8)
      return {focus * entropy, timesUnlessZero(focus, timesUnlessZero(gamma * s.q, entropy) + slope)};
    // Beyond this bound either q or the focus is 0, and within it no gamma overflows.
    return {focus * entropy, focus * fma(gamma * s.q, fmin(entropy, C(1e18)), slope)};
  }
};

template <class C>
__device__ __noinline__ Cell<C> softCell(C x, C t, C gamma, C halfSmoothing) {
  const Sigmoid<C> s(x);
  const C targetShare = 1 - 2 * halfSmoothing, positive = t * targetShare + halfSmoothing,
          negative = (1 - t) * targetShare + halfSmoothing;
  const C entropy = s.tail + (x >= 0 ? negative : -positive) * x, miss = t * s.q + (1 - t) * s.p;
  // A large gamma would magnify the rounding of a miss near 1, so that comes from its complement.
  const C focus = gamma == 2      ? miss * miss
                  : miss > C(0.5) ? exp(gamma * log1p(-(t * s.p + (1 - t) * s.q)))
                                  : pow(miss, gamma);
  const C focusSlope = timesUnlessZero(gamma * (1 - 2 * t) * (s.p * s.q / miss), entropy);
  return {timesUnlessZero(focus, entropy),
          timesUnlessZero(focus, focusSlope + (negative * s.p - positive * s.q))};
}
