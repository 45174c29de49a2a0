// Bounds logits smoothly, as softcap · tanh(x / softcap). -Infinity stays a mask.
#pragma once

#include "../common/simd.h"

namespace loglik::LOGLIK_ISA {

template <class T>
void cap_logits(T* to, const T* from, Index count, T softcap);

// Turns the gradient by the `capped` logits into that by the logits as given. A 0 stays 0.
template <class T>
void uncap_gradient(T* grad, const T* capped, Index count, T softcap);

}  // namespace loglik::LOGLIK_ISA
