import type { Operand, SharedDtype } from '../api/operand.js';
import type { Owned } from '../api/tensor.js';
import { flagOption, NOT_NEGATIVE, numberOption } from '../options.js';
import type { MultivariateLayout, ReductionPlan } from '../plans/index.js';
import type { OpCall } from '../runtime/op-call.js';
import type { Source } from '../runtime/source.js';
import { formatShape, sameShape, type Shape, sizeOf } from '../shape.js';
import { denseView } from '../views/matrix-view.js';
import { broadcastBatches } from './batches.js';
import { type Definitions, INPUT } from './definition.js';
import { HALF_LOG_TWO_PI } from './gaussian-nll-loss.js';
import { GroupedVectors } from './grouped-vectors.js';
import { lossDefinitions, type LossOptions, type LossRequest, type WithGradOptions } from './loss.js';
import { explainPivot, FAILURE_OPTIONS, type FailureOptions, MatrixBatch } from './matrix.js';
import { checkEmptyRows, sharedDtype } from './operands.js';
import type { Given, OutOption, OutsOption, RealTensor } from './results.js';

type MultivariateDtype = 'float32' | 'float64';

export interface MultivariateGaussianNllLossOptions extends LossOptions, FailureOptions {
  /** Added to the covariance's diagonal. Default 0. */
  jitter?: number;
  /** Adds the constant n · ln(2π) / 2. */
  full?: boolean;
}

export interface MultivariateGaussianGradients<
  H = unknown,
  D extends MultivariateDtype = MultivariateDtype,
> extends Owned {
  grad: RealTensor<H, D>;
  /** Symmetric, and summed over the vectors that share each covariance. */
  gradCovariance: RealTensor<H, D>;
}

export interface MultivariateGaussianNllLossResult<
  H = unknown,
  D extends MultivariateDtype = MultivariateDtype,
> extends MultivariateGaussianGradients<H, D> {
  loss: RealTensor<H, D>;
}

export interface MultivariateGaussianNllLossOps<H> {
  /** (ln det C + dᵀC⁻¹d) / 2 for each d = input - target. Batch axes broadcast, and each covariance is factored once. */
  multivariateGaussianNllLoss<
    const V extends Operand = Operand,
    const X extends Operand = Operand,
    const T extends Operand = Operand,
  >(
    input: X,
    target: T,
    covariance: V,
    options?: Given<MultivariateGaussianNllLossOptions & OutOption>,
  ): RealTensor<H, SharedDtype<MultivariateDtype, X, T, V>>;
  /** The gradients of `multivariateGaussianNllLoss`. */
  multivariateGaussianNllLossBackward<
    const V extends Operand = Operand,
    const X extends Operand = Operand,
    const T extends Operand = Operand,
  >(
    gradOutput: Operand,
    input: X,
    target: T,
    covariance: V,
    options?: Given<MultivariateGaussianNllLossOptions & OutsOption<'grad' | 'gradCovariance'>>,
  ): MultivariateGaussianGradients<H, SharedDtype<MultivariateDtype, X, T, V>>;
  /** `multivariateGaussianNllLoss` and its gradients, from one factorisation. */
  multivariateGaussianNllLossWithGrad<
    const V extends Operand = Operand,
    const X extends Operand = Operand,
    const T extends Operand = Operand,
  >(
    input: X,
    target: T,
    covariance: V,
    options?: Given<MultivariateGaussianNllLossOptions & WithGradOptions<'grad' | 'gradCovariance'>>,
  ): MultivariateGaussianNllLossResult<H, SharedDtype<MultivariateDtype, X, T, V>>;
}

const DTYPES = ['float32', 'float64'] as const;
const explainCovariance = explainPivot('covariance');

function checkItems<M>(call: OpCall<M>, { name, shape }: Source<M>, item: Shape, input: Source<M>): void {
  if (sameShape(shape.slice(-item.length), item)) return;
  call.refuse(
    `${name} must be [..., ${item.join(', ')}] for input ${formatShape(input.shape)}, got ${formatShape(shape)}`,
  );
}

function run<M>(call: OpCall<M>, loss: LossRequest<M>, x: unknown, t: unknown, c: unknown): void {
  const means = call.take('input', x);
  const targets = call.take('target', t);
  const covariance = call.take('covariance', c);
  const dtype = sharedDtype(call, DTYPES, means, targets, covariance);
  const { shape } = means;
  const n = shape.at(-1) ?? call.refuse('input must be vectors, [..., n], got the shape []');
  checkItems(call, targets, [n], means);
  checkItems(call, covariance, [n, n], means);
  const matrices = new MatrixBatch(call, covariance, dtype, loss.options);
  const jitter = numberOption(call.op, 'jitter', loss.options.jitter, 0, NOT_NEGATIVE);
  const constant = flagOption(call.op, 'full', loss.options.full) ? n * HALF_LOG_TWO_PI : 0;
  const isShared = covariance.shape.length === 2;
  const isPlain = sameShape(targets.shape, shape) && (isShared || sameShape(covariance.shape, [...shape, n]));
  const vectors = isPlain
    ? shape.slice(0, -1)
    : broadcastBatches(call, [means, 1], [targets, 1], [covariance, 2]);
  checkEmptyRows(call, means, vectors);
  const grouped = isPlain ? null : new GroupedVectors(call, dtype, vectors, covariance.shape.slice(0, -2), n);
  const { batch } = matrices;
  const columns = grouped?.columns ?? (isShared ? sizeOf(vectors) : 1);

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
    isPlain &&
    !matrices.isEmpty &&
    columns === 1 &&
    call.canFuse('multivariateGaussianNllLoss') &&
    call.runFused(
      'multivariateGaussianNllLoss',
      matrices.plan(
        info,
        explainCovariance,
        Object.assign(
          { input, target, covariance: matrix, jitter, constant, loss: losses, grad, gradCovariance },
          scaling,
        ),
      ),
    );
  if (isFused) return;

  // Spreading these into each plan would cost microseconds a call.
  const reduction = <R extends object>(rest: R): MultivariateLayout & ReductionPlan<M> & R =>
    Object.assign({ dtype, groups: batch, n, columns }, scaling, rest);
  if (grouped && loss.reduction === 'none') scaling.gradOutput = grouped.foldScales(scaling.gradOutput);
  const factor = matrices.workspace();
  const hasVectors = batch * n * columns > 0;

  if (!matrices.isEmpty) {
    const fault = matrices.fault(explainCovariance);
    call.run('cholesky', { dtype, batch, n, upper: false, jitter, matrix, out: factor, info, fault });
  }
  const foldsLoss =
    losses !== null && grouped && loss.reduction === 'none' && !grouped.losses.isFolded(vectors);
  const folded = foldsLoss ? grouped.workspace(grouped.losses) : losses;
  // A loss alone needs only the differences' lengths, and no workspace for them.
  const mayScorePoints = grad === null && hasVectors && call.canFuse('multivariateLossOfPoints');
  const points = mayScorePoints ? grouped?.asPoints(input, shape, target, targets.shape) : null;
  const distances = points && Object.assign(points, { upper: false, factor, sharesFactor: batch === 1 });
  const isScored =
    distances &&
    call.runFused('multivariateLossOfPoints', reduction({ factor, distances, constant, loss: folded! }));
  const solved = matrices.workspace(isScored ? 0 : columns);
  if (hasVectors && !isScored) {
    if (grouped) grouped.subtract(input, shape, target, targets.shape, solved);
    else call.run('multivariateResidual', { dtype, groups: batch, n, columns, input, target, out: solved });
    matrices.solve('forward', factor, columns, solved, solved);
  }
  if (folded !== null && !isScored)
    call.run('multivariateLoss', reduction({ factor, whitened: solved, constant, loss: folded }));
  if (foldsLoss) grouped.losses.unfold(folded!, vectors, losses);
  if (grad === null || gradCovariance === null) return;

  const unfolds = grouped && !grouped.gradients.isFolded(shape);
  const gradients = unfolds ? grouped.workspace(grouped.gradients) : grad;
  if (hasVectors) {
    matrices.solve('adjoint', factor, columns, solved, solved);
    call.run('multivariateGradient', reduction({ factor, solved, out: gradients }));
  }
  if (unfolds) grouped.gradients.unfold(gradients, shape, grad);
  if (matrices.isEmpty) return;
  call.run('choleskyInverse', {
    dtype,
    batch,
    n,
    upper: false,
    factor,
    out: gradCovariance,
    info: null,
    fault: null,
  });
  // The factor is spent by now, so its memory takes the outer products.
  const outer = columns === 1 ? null : factor;
  if (outer !== null)
    matrices.multiply({
      left: denseView(solved, n, columns),
      right: denseView(gradients, columns, n),
      depth: columns,
      needed: 'lower',
      out: outer,
    });
  call.run('multivariateCovarianceGradient', reduction({ outer, solved, out: gradCovariance }));
}

export const multivariateGaussianNllLossOps: Definitions<MultivariateGaussianNllLossOps<unknown>> =
  lossDefinitions('multivariateGaussianNllLoss', {
    dtypes: DTYPES,
    kernels: ['cholesky', 'multivariateResidual', 'choleskySolve', 'multivariateLoss'],
    gradientKernels: ['multivariateGradient', 'choleskyInverse', 'product', 'multivariateCovarianceGradient'],
    operands: [
      INPUT,
      { name: 'target', gradient: 'negatedGrad', swapsWithFirst: true },
      { name: 'covariance', gradient: 'gradCovariance' },
    ],
    options: ['jitter', 'full', ...FAILURE_OPTIONS],
    run,
  });
