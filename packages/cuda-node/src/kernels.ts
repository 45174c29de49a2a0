import type { Kernels } from '@loglik/core/backend';
import type { Pointer } from './addon.js';
import type { Gpu } from './gpu.js';
import { choleskyInverse } from './ops/cholesky-inverse.js';
import { choleskySolve } from './ops/cholesky-solve.js';
import { cholesky } from './ops/cholesky.js';
import { crossEntropy } from './ops/cross-entropy.js';
import { focalLoss } from './ops/focal-loss.js';
import { gaussianNllLoss } from './ops/gaussian-nll-loss.js';
import { nllLoss } from './ops/nll-loss.js';
import { mapRows } from './ops/rows.js';
import { blend } from './primitives/blend.js';
import { convert } from './primitives/convert.js';
import { gather } from './primitives/gather.js';
import { matmul } from './primitives/matmul.js';
import * as multivariate from './primitives/multivariate.js';

export function kernels(gpu: Gpu): Kernels<Pointer> {
  return {
    nllLoss: (plan) => nllLoss(gpu, plan),
    crossEntropy: (plan) => crossEntropy(gpu, plan),
    logSoftmax: mapRows(gpu, 'log-softmax', 'logSoftmax', 'input'),
    logSoftmaxBackward: mapRows(gpu, 'log-softmax', 'logSoftmaxBackward', 'gradOutput', 'output'),
    focalLoss: (plan) => focalLoss(gpu, plan),
    gaussianNllLoss: (plan, scratch) => gaussianNllLoss(gpu, plan, scratch),
    cholesky: (plan, scratch) => cholesky(gpu, plan, scratch),
    choleskyInverse: (plan, scratch) => choleskyInverse(gpu, plan, scratch),
    choleskySolve: (plan, scratch) => choleskySolve(gpu, plan, scratch),
    convert: (plan) => convert(gpu, plan),
    gather: (plan) => gather(gpu, plan),
    matmul: (plan, scratch) => matmul(gpu, plan, scratch),
    blend: (plan) => blend(gpu, plan),
    multivariateResidual: (plan) => multivariate.residual(gpu, plan),
    multivariateLoss: (plan) => multivariate.loss(gpu, plan),
    multivariateGradient: (plan) => multivariate.gradient(gpu, plan),
    multivariateCovarianceGradient: (plan) => multivariate.covarianceGradient(gpu, plan),
  };
}
