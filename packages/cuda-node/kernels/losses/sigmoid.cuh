#pragma once

#include "../common/real.cuh"

// p = sigmoid(z) and q = 1 - p, each to full relative accuracy, and tail = ln(1 + exp(-|z|)), from one
// exponential and one reciprocal.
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
