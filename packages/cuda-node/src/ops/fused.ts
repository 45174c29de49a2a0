import type { FactorGradientPlan, FusedKernels } from '@loglik/core/backend';
import type { Pointer } from '../addon.js';
import { type Gpu, MAX_PARTIAL_SUMS } from '../gpu.js';
import type { Parameters } from '../parameters.js';
import { fixedDivisor, writeReduction } from './loss.js';
import { SmallKernels } from './small.js';

const CHOLESKY = new SmallKernels('matrix-gradients', 'choleskyBackward', true);
const INVERSE = new SmallKernels('matrix-gradients', 'choleskyInverseBackward', true);
const SOLVE = new SmallKernels('matrix-gradients', 'choleskySolveBackward', true);
const MULTIVARIATE = new SmallKernels('multivariate-gaussian-nll-loss', 'multivariateGaussianNllLoss', true);

function writeGradient(parameters: Parameters, plan: FactorGradientPlan<Pointer>): Parameters {
  return parameters.pointer(plan.factor).pointer(plan.gradOutput).pointer(plan.out);
}

/** For small matrices, one launch in place of the several that core composes. */
export function fusedKernels(gpu: Gpu): FusedKernels<Pointer> {
  const factorGradient = (kernels: SmallKernels) => (plan: FactorGradientPlan<Pointer>) =>
    kernels.launch(gpu, plan, { workRows: plan.n }, (parameters) => writeGradient(parameters, plan));
  return {
    choleskyBackward: factorGradient(CHOLESKY),
    choleskyInverseBackward: factorGradient(INVERSE),
    choleskySolveBackward: (plan) =>
      plan.columns <= 32 &&
      SOLVE.launch(gpu, plan, { workRows: 4 * plan.columns }, (parameters) => {
        writeGradient(parameters, plan).pointer(plan.rhs).pointer(plan.gradRhs).int(plan.columns);
      }),
    multivariateGaussianNllLoss: (plan) =>
      MULTIVARIATE.launch(gpu, plan, { workRows: 2, mostBlocks: MAX_PARTIAL_SUMS }, (parameters) => {
        writeReduction(gpu, parameters, plan, fixedDivisor(plan, plan.batch))
          .pointer(plan.input)
          .pointer(plan.target)
          .pointer(plan.covariance)
          .pointer(plan.grad)
          .pointer(plan.gradCovariance)
          .real(plan.jitter)
          .real(plan.constant);
      }),
  };
}
