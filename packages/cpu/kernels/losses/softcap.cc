#include "softcap.h"

#include "../common/loop.h"
#include "../common/math.h"

namespace loglik::LOGLIK_ISA {

template <class T>
void cap_logits(T* to, const T* from, Index count, T softcap) {
  const T rate = -2 / softcap;
  for_vectors<T, 4>(count, [=](auto at) LOGLIK_LAMBDA {
    const auto x = at.get(from);
    using V = decltype(at.get(from));
    // tanh a = -m / (2 + m) with m = exp(-2a) - 1, which does not cancel near 0.
    const ExpParts<V> parts(abs(x) * rate);
    const V m = fma(parts.power, parts.excess, parts.power - T(1));
    const V signed_cap = select(x < T(0), all<V>(softcap), all<V>(-softcap));
    at.put(to, select(x == -kInfinity<T>, x, signed_cap * (m / (m + T(2)))));
  });
}

template <class T>
void uncap_gradient(T* grad, const T* capped, Index count, T softcap) {
  const T inverse = 1 / softcap;
  for_vectors<T>(count, [=](auto at) LOGLIK_LAMBDA {
    const Vec<T> z = at.get(capped);
    const Vec<T> slope = ((softcap - z) * inverse) * ((softcap + z) * inverse);
    at.put(grad, times(at.get(grad), max(Vec<T>{}, slope)));
  });
}

template void cap_logits(float*, const float*, Index, float);
template void cap_logits(double*, const double*, Index, double);
template void uncap_gradient(float*, const float*, Index, float);
template void uncap_gradient(double*, const double*, Index, double);

}  // namespace loglik::LOGLIK_ISA
