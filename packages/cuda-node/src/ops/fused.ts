import type { FactorGradientPlan, FusedKernels } from '@loglik/core/backend';
import type { Pointer } from '../addon.js';
import { type Gpu, MAX_PARTIAL_SUMS } from '../gpu.js';
import type { Parameters } from '../parameters.js';
import { tiledInverseBackward } from './cholesky-inverse.js';
import { fixedDivisor, writeReduction } from './loss.js';
import { SmallKernels } from './small.js';

const fusedFamily = (file: string, family: string): SmallKernels =>
  new SmallKernels(file, family, { float32: 32, float64: 32, complex64: 32, complex128: 32 }, [4, 8, 16, 32]);

const CHOLESKY = fusedFamily('matrix-gradients', 'choleskyBackward');
const INVERSE = fusedFamily('matrix-gradients', 'choleskyInverseBackward');
const SOLVE = fusedFamily('matrix-gradients', 'choleskySolveBackward');
const MULTIVARIATE = fusedFamily('multivariate-gaussian-nll-loss', 'multivariateGaussianNllLoss');

function writeGradient(parameters: Parameters, plan: FactorGradientPlan<Pointer>): Parameters {
  return parameters.pointer(plan.factor).pointer(plan.gradOutput).pointer(plan.out);
}

/** Fewer launches than core composes: one, for small matrices. */
export function fusedKernels(gpu: Gpu): FusedKernels<Pointer> {
  const factorGradient = (kernels: SmallKernels) => (plan: FactorGradientPlan<Pointer>) =>
    kernels.launch(gpu, plan, { workRows: plan.n }, (parameters) => writeGradient(parameters, plan));
  const smallInverseBackward = factorGradient(INVERSE);
  return {
    choleskyBackward: factorGradient(CHOLESKY),
    choleskyInverseBackward(plan, scratch) {
      if (!smallInverseBackward(plan)) tiledInverseBackward(gpu, plan, scratch);
      return true;
    },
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
