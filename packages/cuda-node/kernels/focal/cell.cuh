// The loss and gradient of one cell, from one exponential and one reciprocal.
#pragma once

#include "../common/real.cuh"

// ln(1 + e) / e on [0, 1], to 2.2e-7. The hardware's logarithm has only an absolute bound, which the tails
// forbid.
DEVICE float log1pRatio(float e) {
  const float terms[] = {0.0449866082f, -0.109022864f, 0.17847205f, -0.245368651f,
                         0.332840636f,  -0.499981803f, 1.0f};
  float sum = -0.00877894588f;
#pragma unroll
  for (int i = 0; i < 7; i++) sum = fmaf(sum, e, terms[i]);
  return sum;
}

// p = sigmoid(z) and q = 1 - p, each to full relative accuracy, and tail = ln(1 + exp(-|z|)).
template <class C>
struct Sigmoid {
  C p, q, tail;

  DEVICE explicit Sigmoid(C z) {
    const C e = exponential(-fabs(z));
    const C larger = quickReciprocal(1 + e);
    if constexpr (sizeof(C) == 4)
      tail = e * log1pRatio(e);
    else
      tail = log1p(e);
    p = larger;
    if (!(z >= 0)) p *= e;
    q = z >= 0 ? e * larger : larger;
  }
};

template <class C>
struct Cell {
  C loss, gradient;
};

// A cell whose target is 0. One whose target is 1 is the same at -z.
template <bool Square, bool Smoothed, bool IsHalf = false, class C>
DEVICE Cell<C> negativeCell(C z, C gamma, C halfSmoothing) {
  const Sigmoid<C> s(z);
  const C focus = Square ? s.p * s.p : gamma == 0 ? C(1) : exponential(-gamma * (fmax(-z, C(0)) + s.tail));
  C entropy = fmax(z, C(0)) + s.tail, slope = s.p;
  if (Smoothed && halfSmoothing != 0) {
    entropy -= halfSmoothing * z;
    slope -= halfSmoothing;
  }
  // Beside p, q needs only absolute accuracy. This form's error is far below a 16-bit gradient's rounding.
  if (Square && IsHalf) return {focus * entropy, focus * fma(fma(C(-2), s.p, C(2)), entropy, slope)};
  return {focus * entropy, focus * fma(Square ? C(2) : gamma, s.q * entropy, slope)};
}

template <class C>
__device__ __noinline__ Cell<C> softCell(C x, C t, C gamma, C halfSmoothing) {
  const Sigmoid<C> s(x);
  const C kept = 1 - 2 * halfSmoothing, positive = t * kept + halfSmoothing,
          negative = (1 - t) * kept + halfSmoothing;
  const C entropy = s.tail + (x >= 0 ? negative : -positive) * x, miss = t * s.q + (1 - t) * s.p;
  const C focus = gamma == 2 ? miss * miss : pow(miss, gamma);
  const C focusSlope = gamma == 0 ? C(0) : gamma * (1 - 2 * t) * (s.p * s.q / miss * entropy);
  return {focus * entropy, focus * (focusSlope + (negative * s.p - positive * s.q))};
}
