import type { Case } from './cases/case.js';
import { choleskyInverseBackwardCases, choleskyInverseCases } from './cases/cholesky-inverse.js';
import { choleskySolveBackwardCases, choleskySolveCases } from './cases/cholesky-solve.js';
import { choleskyBackwardCases, choleskyCases } from './cases/cholesky.js';
import { crossEntropyCases } from './cases/cross-entropy.js';
import { focalLossCases } from './cases/focal-loss.js';
import { gaussianNllLossCases } from './cases/gaussian-nll-loss.js';
import { logSoftmaxBackwardCases, logSoftmaxCases } from './cases/log-softmax.js';
import { multivariateGaussianNllLossCases } from './cases/multivariate-gaussian-nll-loss.js';
import { nllLossCases } from './cases/nll-loss.js';
import { tensorCases } from './cases/tensor.js';
import { choleskyInverse, choleskyInverseBackward } from './reference/cholesky-inverse.js';
import { choleskySolve, choleskySolveBackward } from './reference/cholesky-solve.js';
import { cholesky, choleskyBackward } from './reference/cholesky.js';
import { crossEntropy } from './reference/cross-entropy.js';
import { focalLoss } from './reference/focal-loss.js';
import { gaussianNllLoss } from './reference/gaussian-nll-loss.js';
import { logSoftmax, logSoftmaxBackward } from './reference/log-softmax.js';
import { multivariateGaussianNllLoss } from './reference/multivariate-gaussian-nll-loss.js';
import { nllLoss } from './reference/nll-loss.js';
import type { Reference } from './reference/outcome.js';
import { tensor } from './reference/tensor.js';

/** A method of `Backend`. */
export interface Method {
  name: string;
  /** The reference's results that it returns: a tensor if there is one, else an object of them. */
  results: readonly string[];
  /** Where it takes a loss's `gradOutput`. */
  gradOutput?: 'operand' | 'option';
}

/** The methods that one reference and one case table serve. */
export interface Suite {
  name: string;
  methods: readonly Method[];
  reference: Reference;
  cases(): Case[];
}

function plain(name: string, reference: Reference, cases: () => Case[], results = ['result']): Suite {
  return { name, reference, cases, methods: [{ name, results }] };
}

function loss(
  name: string,
  reference: Reference,
  cases: () => Case[],
  grads: string[],
  more: string[] = [],
): Suite {
  const methods: Method[] = [
    { name, results: ['loss'] },
    { name: `${name}Backward`, results: grads, gradOutput: 'operand' },
    { name: `${name}WithGrad`, results: ['loss', ...grads, ...more], gradOutput: 'option' },
  ];
  return { name, reference, cases, methods };
}

export const SUITES: readonly Suite[] = [
  plain('tensor', tensor, tensorCases),
  loss('nllLoss', nllLoss, nllLossCases, ['grad'], ['totalWeight']),
  loss('crossEntropy', crossEntropy, crossEntropyCases, ['grad'], ['totalWeight']),
  plain('logSoftmax', logSoftmax, logSoftmaxCases),
  plain('logSoftmaxBackward', logSoftmaxBackward, logSoftmaxBackwardCases),
  loss('focalLoss', focalLoss, focalLossCases, ['grad']),
  loss('gaussianNllLoss', gaussianNllLoss, gaussianNllLossCases, ['grad', 'gradVariance']),
  plain('cholesky', cholesky, choleskyCases),
  plain('choleskyBackward', choleskyBackward, choleskyBackwardCases),
  plain('choleskyInverse', choleskyInverse, choleskyInverseCases),
  plain('choleskyInverseBackward', choleskyInverseBackward, choleskyInverseBackwardCases),
  plain('choleskySolve', choleskySolve, choleskySolveCases),
  plain('choleskySolveBackward', choleskySolveBackward, choleskySolveBackwardCases, ['grad', 'gradFactor']),
  loss('multivariateGaussianNllLoss', multivariateGaussianNllLoss, multivariateGaussianNllLossCases, [
    'grad',
    'gradCovariance',
  ]),
];

export function suiteNamed(name: string): Suite {
  return SUITES.find((suite) => suite.name === name)!;
}
