import type { Rule } from './differentiable.js';
import type { TfjsFunctions } from './types.js';

const classLoss = (op: 'nllLoss' | 'crossEntropy' | 'focalLoss'): Rule => ({
  operands: ['input', 'target'],
  takesLabels: true,
  forward: (k, [input, target], options) => k[op](input, target, options),
  backward: (k, upstream, [input, target], options) => [k[`${op}Backward`](upstream, input, target, options)],
});

const unary = (op: 'logSoftmax' | 'cholesky' | 'choleskyInverse', operand: string): Rule => ({
  operands: [operand],
  forward: (k, [x], options) => k[op](x, options),
  backward: (k, upstream, [x], options) => [k[`${op}Backward`](upstream, x, options)],
});

export const RULES: Record<keyof TfjsFunctions, Rule> = {
  nllLoss: classLoss('nllLoss'),
  crossEntropy: classLoss('crossEntropy'),
  focalLoss: classLoss('focalLoss'),
  logSoftmax: { ...unary('logSoftmax', 'input'), usesOutput: true },
  gaussianNllLoss: {
    operands: ['input', 'target', 'variance'],
    isResidual: true,
    forward: (k, [input, target, variance], options) => k.gaussianNllLoss(input, target, variance, options),
    backward(k, upstream, [input, target, variance], options) {
      const { grad, gradVariance } = k.gaussianNllLossBackward(upstream, input, target, variance, options);
      return [grad, gradVariance];
    },
  },
  multivariateGaussianNllLoss: {
    operands: ['input', 'target', 'covariance'],
    isResidual: true,
    forward: (k, [input, target, covariance], options) =>
      k.multivariateGaussianNllLoss(input, target, covariance, options),
    backward(k, upstream, [input, target, covariance], options) {
      const { grad, gradCovariance } = k.multivariateGaussianNllLossBackward(
        upstream,
        input,
        target,
        covariance,
        options,
      );
      return [grad, gradCovariance];
    },
  },
  cholesky: { ...unary('cholesky', 'matrix'), usesOutput: true },
  choleskyInverse: unary('choleskyInverse', 'factor'),
  choleskySolve: {
    operands: ['rhs', 'factor'],
    forward: (k, [rhs, factor], options) => k.choleskySolve(rhs, factor, options),
    backward(k, upstream, [rhs, factor], options) {
      const { grad, gradFactor } = k.choleskySolveBackward(upstream, rhs, factor, options);
      return [grad, gradFactor];
    },
  },
};
