#include "short-rows.h"

namespace loglik::LOGLIK_ISA {

template <class T>
ShortSoftmax<T> softmax_of(const ShortRows<T>& rows, T inverse_temperature) {
  using V = typename ShortRows<T>::V;
  const V peak = rows.peak().value;
  V sums[3];
  rows.sums(sums, [&, ahead = rows.ahead](auto cell, auto add) LOGLIK_LAMBDA {
    cell.look_ahead(ahead);
    const V d = max(all<V>(MathConstants<T>::kExpLowest), (cell.first() - peak) * inverse_temperature),
            e = exp_nonpositive(d);
    const auto is_tie = d == T(0);
    add(0, where(is_tie, e)), add(1, where(~is_tie, e)), add(2, d * e);
  });
  const auto& [ties, below, negated_depth] = sums;
  const V others = below + (ties - T(1));
  const V log_total = select(others == others, log1p_nonnegative(others), others);
  return {peak, log_total, log_total - negated_depth / (others + T(1)), inverse_temperature};
}

template ShortSoftmax<float> softmax_of(const ShortRows<float>&, float);
template ShortSoftmax<double> softmax_of(const ShortRows<double>&, double);

}  // namespace loglik::LOGLIK_ISA
