#include "state-space.h"

namespace loglik::LOGLIK_ISA {

// Browsers download every copy of the steps, and two lanes would gain them little.
#if !defined(__wasm__)
bool run_small_series(Context& context, const StateSpace& plan) {
  bool has_run = false;
  unrolled<4>([&](auto size) {
    constexpr int kM = decltype(size){} + 1;
    if (plan.states != kM) return;
    if (plan.width == 2)
      has_run = run_series<SmallAlgebra<Vec<double>, kM, 2>>(context, plan);
    else if (plan.count > 1)
      has_run = run_series<SmallAlgebra<Vec<double>, kM, 1>>(context, plan);
    else
      has_run = run_series<SmallAlgebra<double, kM, 1>>(context, plan);
  });
  return has_run;
}
#endif

}  // namespace loglik::LOGLIK_ISA
