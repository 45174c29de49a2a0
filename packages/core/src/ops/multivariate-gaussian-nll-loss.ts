import type { Operand } from '../api/operand.js';
import type { Owned } from '../api/tensor.js';
import { flagOption, NOT_NEGATIVE, numberOption } from '../options.js';
import type { Call } from '../runtime/call.js';
import { formatShape, sameShape, sizeOf } from '../shape.js';
import type { Definitions } from './definition.js';
import { HALF_LOG_TWO_PI } from './gaussian-nll-loss.js';
import {
  LossCall,
  type LossForm,
  lossForms,
  type LossOptions,
  type LossTensor,
  type OutOption,
  type OutsOption,
  type WithGradOptions,
} from './loss.js';
import { explainPivot, FAILURE_OPTIONS, type FailureOptions, MatrixBatch, operand } from './matrix.js';
import { checkEmptyRows, checkShape, sharedDtype } from './operands.js';

export interface MultivariateGaussianNllLossOptions extends LossOptions, FailureOptions {
  /** Added to the covariance's diagonal. Default 0. */
  jitter?: number;
  /** Adds the constant n · ln(2π) / 2. */
  full?: boolean;
}

export interface MultivariateGaussianGradients<H = unknown> extends Owned {
  grad: LossTensor<H>;
  /** Symmetric, and summed over the vectors when the covariance is shared. */
  gradCovariance: LossTensor<H>;
}

export interface MultivariateGaussianNllLossResult<H = unknown> extends MultivariateGaussianGradients<H> {
  loss: LossTensor<H>;
}

export interface MultivariateGaussianNllLossOps<H> {
  /** (ln det C + dᵀC⁻¹d) / 2 for each d = input - target. The covariance is one a vector, or a shared `[n, n]`. */
  multivariateGaussianNllLoss(
    input: Operand,
    target: Operand,
    covariance: Operand,
    options?: MultivariateGaussianNllLossOptions & OutOption,
  ): LossTensor<H>;
  /** The gradients of `multivariateGaussianNllLoss`. */
  multivariateGaussianNllLossBackward(
    gradOutput: Operand,
    input: Operand,
    target: Operand,
    covariance: Operand,
    options?: MultivariateGaussianNllLossOptions & OutsOption<'grad' | 'gradCovariance'>,
  ): MultivariateGaussianGradients<H>;
  /** `multivariateGaussianNllLoss` and its gradients, from one factorisation. */
  multivariateGaussianNllLossWithGrad(
    input: Operand,
    target: Operand,
    covariance: Operand,
    options?: MultivariateGaussianNllLossOptions & WithGradOptions<'grad' | 'gradCovariance'>,
  ): MultivariateGaussianNllLossResult<H>;
}

const DTYPES = ['float32', 'float64'] as const;

function run<M>(
  call: Call<M>,
  form: LossForm,
  gradOutput: unknown,
  x: unknown,
  t: unknown,
  c: unknown,
  options: unknown,
): unknown {
  const loss = new LossCall(call, form, gradOutput, options);
  const means = call.take('input', x);
  const targets = call.take('target', t);
  const covariance = call.take('covariance', c);
  const dtype = sharedDtype(call, DTYPES, means, targets, covariance);
  const { shape } = means;
  const n = shape.at(-1) ?? call.refuse('input must be vectors, [..., n], got the shape []');
  checkShape(call, targets, shape, 'the shape of input');
  const isShared = sameShape(covariance.shape, [n, n]);
  if (!isShared && !sameShape(covariance.shape, [...shape, n])) {
    const rule = `${formatShape([...shape, n])}, or a shared [${n}, ${n}], for input ${formatShape(shape)}`;
    call.refuse(`covariance must be ${rule}, got ${formatShape(covariance.shape)}`);
  }
  const matrices = new MatrixBatch(call, covariance, dtype, loss.options);
  const jitter = numberOption(call.op, 'jitter', loss.options.jitter, 0, NOT_NEGATIVE);
  const constant = flagOption(call.op, 'full', loss.options.full) ? n * HALF_LOG_TWO_PI : 0;
  const vectors = shape.slice(0, -1);
  checkEmptyRows(call, means, vectors);
  const { batch } = matrices;
  const columns = isShared ? sizeOf(vectors) : 1;

  const input = call.input(means, dtype);
  const target = call.input(targets, dtype);
  const matrix = call.input(covariance, dtype);
  const scaling = {
    reduction: loss.reduction,
    emptyMean: loss.emptyMean,
    normalizer: loss.normalizer(dtype),
    gradOutput: loss.gradOutput(vectors, dtype),
  };
  const losses = loss.loss(vectors, dtype);
  const grad = loss.output('grad', shape, dtype);
  const gradCovariance = loss.output('gradCovariance', covariance.shape, dtype);
  const info = matrices.info();
  const isFused =
    !matrices.isEmpty &&
    columns === 1 &&
    call.fused?.multivariateGaussianNllLoss(
      matrices.plan(
        info,
        explainPivot('covariance'),
        Object.assign(
          { input, target, covariance: matrix, jitter, constant, loss: losses, grad, gradCovariance },
          scaling,
        ),
      ),
    );
  if (isFused) return loss.result();

  const layout = { dtype, groups: batch, n, columns };
  const reduction = { ...layout, ...scaling };
  const factor = matrices.workspace();
  const solved = matrices.workspace(columns);
  const lower = { dtype, batch, n, upper: false };

  if (!matrices.isEmpty) {
    const fault = matrices.fault(explainPivot('covariance'));
    call.run('cholesky', { ...lower, jitter, matrix, out: factor, info, fault });
  }
  if (means.size > 0) {
    call.run('multivariateResidual', { ...layout, input, target, out: solved });
    matrices.solve('forward', factor, columns, solved, solved);
  }
  if (losses !== null)
    call.run('multivariateLoss', { ...reduction, factor, whitened: solved, constant, loss: losses });
  if (grad === null || gradCovariance === null || matrices.isEmpty) return loss.result();

  if (means.size > 0) {
    matrices.solve('adjoint', factor, columns, solved, solved);
    call.run('multivariateGradient', { ...reduction, solved, out: grad });
  }
  call.run('choleskyInverse', { ...lower, factor, out: gradCovariance, info: null, fault: null });
  // The factor is spent by now, so its memory takes the outer products.
  const outer = columns === 1 ? null : factor;
  if (outer !== null) matrices.multiply(operand(solved), operand(grad), columns, 'lower', outer);
  call.run('multivariateCovarianceGradient', { ...reduction, outer, solved, out: gradCovariance });
  return loss.result();
}

const { forward, backward, withGrad } = lossForms(
  ['jitter', 'full', ...FAILURE_OPTIONS],
  ['grad', 'gradCovariance'],
);
const LOSS_KERNELS = ['cholesky', 'multivariateResidual', 'choleskySolve', 'multivariateLoss'] as const;
const withGradients = {
  dtypes: DTYPES,
  kernels: [
    ...LOSS_KERNELS,
    'multivariateGradient',
    'choleskyInverse',
    'matmul',
    'multivariateCovarianceGradient',
  ],
} as const;

export const multivariateGaussianNllLossOps: Definitions<MultivariateGaussianNllLossOps<unknown>> = {
  multivariateGaussianNllLoss: {
    dtypes: DTYPES,
    kernels: LOSS_KERNELS,
    method: (call, x, t, c, o) => run(call, forward, 1, x, t, c, o),
  },
  multivariateGaussianNllLossBackward: {
    ...withGradients,
    method: (call, g, x, t, c, o) => run(call, backward, g, x, t, c, o),
  },
  multivariateGaussianNllLossWithGrad: {
    ...withGradients,
    method: (call, x, t, c, o) => run(call, withGrad, 1, x, t, c, o),
  },
};
