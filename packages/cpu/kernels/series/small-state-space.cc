#include "state-space.h"

namespace loglik::LOGLIK_ISA {

bool run_small_series(Context& context, const StateSpace& plan) {
  bool has_run = false;
  unrolled<kMostSmallStates>([&](auto size) {
    constexpr int kM = decltype(size){} + 1;
    if (plan.states != kM) return;
    if constexpr (kMostSmallWidth == 2) {
      if (plan.width == 2) return void(has_run = run_series<SmallAlgebra<Vec<double>, kM, 2>>(context, plan));
      if (plan.count == 1) return void(has_run = run_series<SmallAlgebra<double, kM, 1>>(context, plan));
    }
    has_run = run_series<SmallAlgebra<Vec<double>, kM, 1>>(context, plan);
  });
  return has_run;
}

}  // namespace loglik::LOGLIK_ISA
