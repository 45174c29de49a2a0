import type { Kernels, Scratch } from '@loglik/core/backend';
import type { Launcher } from '../device/launcher.js';
import type { Memory } from '../device/memory.js';
import { blend } from './blend.js';
import { choleskyInverse } from './cholesky-inverse.js';
import { choleskySolve } from './cholesky-solve.js';
import { cholesky } from './cholesky.js';
import { gpuFor, type Gpu } from './context.js';
import { convert } from './convert.js';
import { crossEntropy } from './cross-entropy.js';
import { focalLoss } from './focal-loss.js';
import { gather } from './gather.js';
import { gaussianNllLoss } from './gaussian-nll-loss.js';
import { mapRows } from './row.js';
import logSoftmaxBackward from './log-softmax-backward.wgsl';
import logSoftmax from './log-softmax.wgsl';
import { matmul } from './matmul.js';
import {
  multivariateCovarianceGradient,
  multivariateGradient,
  multivariateLoss,
  multivariateResidual,
} from './multivariate.js';
import { nllLoss } from './nll-loss.js';

export function createKernels(launcher: Launcher): Kernels<Memory> {
  function on<Plan>(kernel: (gpu: Gpu, plan: Plan) => void): (plan: Plan, scratch: Scratch<Memory>) => void {
    return (plan, scratch) => kernel(gpuFor(launcher, scratch), plan);
  }
  return {
    nllLoss: on(nllLoss),
    crossEntropy: on(crossEntropy),
    logSoftmax: on(mapRows(logSoftmax, 'input')),
    logSoftmaxBackward: on(mapRows(logSoftmaxBackward, 'gradOutput', 'output')),
    focalLoss: on(focalLoss),
    gaussianNllLoss: on(gaussianNllLoss),
    cholesky: on(cholesky),
    choleskyInverse: on(choleskyInverse),
    choleskySolve: on(choleskySolve),
    convert: on(convert),
    gather: on(gather),
    matmul: on(matmul),
    blend: on(blend),
    multivariateResidual: on(multivariateResidual),
    multivariateLoss: on(multivariateLoss),
    multivariateGradient: on(multivariateGradient),
    multivariateCovarianceGradient: on(multivariateCovarianceGradient),
  };
}
