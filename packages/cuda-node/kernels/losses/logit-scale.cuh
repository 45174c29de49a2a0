#pragma once

#include "../common/real.cuh"

// @arguments
struct LogitScale {
  // Both are 0 for no cap.
  double softcap, perSoftcap;
  // 1 / temperature. It multiplies differences of logits, so that a shared offset costs no accuracy.
  double rate;
};

template <class C>
struct ScaledLogits {
  C softcap, perSoftcap, rate;

  DEVICE explicit ScaledLogits(const LogitScale& scale)
      : softcap(scale.softcap), perSoftcap(scale.perSoftcap), rate(scale.rate) {}

  DEVICE C cap(C x) const {
    if (softcap == 0) return x;
    const C capped = softcap * tanh(x * perSoftcap);
    return x == -C(INFINITY) ? x : capped;
  }

  // Turns the gradient by a capped logit into that by the logit as given.
  DEVICE C uncap(C gradient, C capped) const {
    if (softcap == 0) return gradient;
    return gradient * fmax(((softcap - capped) * perSoftcap) * ((softcap + capped) * perSoftcap), C(0));
  }
};
