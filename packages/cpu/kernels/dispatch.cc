#include "common/context.h"

namespace loglik::LOGLIK_ISA {

using Kernel = void(Context&);

Kernel nll_loss, cross_entropy, log_softmax, log_softmax_backward, focal_loss, gaussian_nll_loss, cholesky,
    cholesky_inverse, cholesky_solve, convert, gather, matmul, blend, multivariate_residual,
    multivariate_loss, multivariate_gradient, multivariate_covariance_gradient;

// In the order of WRITERS in src/kernels.ts.
constexpr Kernel* kKernels[] = {
    nll_loss,
    cross_entropy,
    log_softmax,
    log_softmax_backward,
    focal_loss,
    gaussian_nll_loss,
    cholesky,
    cholesky_inverse,
    cholesky_solve,
    convert,
    gather,
    matmul,
    blend,
    multivariate_residual,
    multivariate_loss,
    multivariate_gradient,
    multivariate_covariance_gradient,
};

void Context::run(Index tasks, int workers, void* closure, Threads::Task task) const {
  if (workers > 1 && tasks > 1)
    return threads_.run(threads_.pool, int(min<Index>(workers, tasks)), tasks, task, closure);
  for (Index i = 0; i < tasks; i++) task(closure, i, 0);
}

double run(Call& call, const Threads& threads) {
  Context context(call, threads);
  call.fault_index = -1;
  kKernels[int(call.kernel)](context);
  return context.wanted_bytes();
}

}  // namespace loglik::LOGLIK_ISA
