import type { Operand, SharedDtype } from '../api/operand.js';
import type { Owned } from '../api/tensor.js';
import { flagOption, NOT_NEGATIVE, numberOption } from '../options.js';
import type { OpCall } from '../runtime/op-call.js';
import { formatShape, sameShape, SCALAR, sizeOf } from '../shape.js';
import type { Definitions } from './definition.js';
import { HALF_LOG_TWO_PI } from './gaussian-nll-loss.js';
import { type GaussianProcessKernel, KernelReader } from './kernel-tree.js';
import { lossDefinitions, type LossOptions, type LossRequest, type WithGradOptions } from './loss.js';
import { explainPivot, FAILURE_OPTIONS, type FailureOptions, MatrixBatch } from './matrix.js';
import { checkEmptyRows, checkShape, sharedDtype, takeOption } from './operands.js';
import { POINT_DTYPES, type PointDtype } from './point-sets.js';
import { fill } from './primitives.js';
import type { Given, OutOption, OutsOption, RealTensor } from './results.js';

export interface GaussianProcessLossOptions extends LossOptions, FailureOptions {
  /** The variance of the values about the process: one number, or one for each value. Default 0. */
  noise?: Operand | null;
  /** Added to the covariance's diagonal, as `noise` is. Default 0. */
  jitter?: number;
  /** Adds the constant n · ln(2π) / 2. */
  full?: boolean;
}

export interface GaussianProcessGradients<H = unknown, D extends PointDtype = PointDtype> extends Owned {
  grad: RealTensor<H, D>;
  /** By each parameter itself, leaves depth first: `variance`, `lengthscale`, then `alpha` or `period`. */
  gradKernel: RealTensor<H, D>;
  /** In the shape of `noise`. */
  gradNoise: RealTensor<H, D>;
}

export interface GaussianProcessLossResult<
  H = unknown,
  D extends PointDtype = PointDtype,
> extends GaussianProcessGradients<H, D> {
  loss: RealTensor<H, D>;
}

type GradientName = 'grad' | 'gradKernel' | 'gradNoise';

export interface GaussianProcessLossOps<H> {
  /** The negative log marginal likelihood of `values`, `[..., n]`, at `points`, `[..., n, d]`, with a mean of 0. */
  gaussianProcessLoss<const V extends Operand = Operand, const X extends Operand = Operand>(
    values: V,
    points: X,
    kernel: GaussianProcessKernel,
    options?: Given<GaussianProcessLossOptions & OutOption>,
  ): RealTensor<H, SharedDtype<PointDtype, V, X>>;
  /** The gradients of `gaussianProcessLoss`. */
  gaussianProcessLossBackward<const V extends Operand = Operand, const X extends Operand = Operand>(
    gradOutput: Operand,
    values: V,
    points: X,
    kernel: GaussianProcessKernel,
    options?: Given<GaussianProcessLossOptions & OutsOption<GradientName>>,
  ): GaussianProcessGradients<H, SharedDtype<PointDtype, V, X>>;
  /** `gaussianProcessLoss` and its gradients, from one factorisation. */
  gaussianProcessLossWithGrad<const V extends Operand = Operand, const X extends Operand = Operand>(
    values: V,
    points: X,
    kernel: GaussianProcessKernel,
    options?: Given<GaussianProcessLossOptions & WithGradOptions<GradientName>>,
  ): GaussianProcessLossResult<H, SharedDtype<PointDtype, V, X>>;
}

const explainCovariance = explainPivot('covariance', 'add more noise');

function run<M>(call: OpCall<M>, loss: LossRequest<M>, y: unknown, x: unknown, givenKernel: unknown): void {
  const { op } = call;
  const { options } = loss;
  const values = call.take('values', y);
  const points = call.take('points', x);
  const isNumber = typeof options.noise === 'number';
  const noise = isNumber ? null : takeOption(call, 'noise', options.noise);
  const dtype = sharedDtype(call, POINT_DTYPES, values, points, noise);
  const { shape } = values;
  const n = shape.at(-1) ?? call.refuse('values must be vectors, [..., n], got the shape []');
  if (!sameShape(points.shape.slice(0, -1), shape)) {
    const wanted = `[${shape.join(', ')}, d] for values ${formatShape(shape)}`;
    call.refuse(`points must be ${wanted}, got ${formatShape(points.shape)}`);
  }
  const isNoisePerPoint = noise !== null && noise.shape.length > 0;
  if (isNoisePerPoint) checkShape(call, noise, shape, 'one number, or the shape of values');
  const features = points.shape.at(-1)!;
  const kernel = new KernelReader(call, givenKernel, dtype, features);
  const jitter =
    numberOption(op, 'jitter', options.jitter, 0, NOT_NEGATIVE) +
    (isNumber ? numberOption(op, 'noise', options.noise, 0, NOT_NEGATIVE) : 0);
  const constant = flagOption(op, 'full', options.full) ? n * HALF_LOG_TWO_PI : 0;
  const matrices = new MatrixBatch(call, { name: 'covariance', shape: [...shape, n] }, dtype, options);
  const { batch } = matrices;
  const processes = shape.slice(0, -1);
  checkEmptyRows(call, values, processes);
  call.need('gaussianProcessLoss');

  const inputs = {
    values: call.input(values, dtype),
    points: call.input(points, dtype),
    noise: noise && call.input(noise, dtype),
    reduction: loss.reduction,
    emptyMean: loss.emptyMean,
    normalizer: loss.normalizer(dtype),
    gradOutput: loss.gradOutput(processes, dtype),
  };
  const losses = loss.loss(processes, dtype);
  const noiseShape = noise?.shape ?? SCALAR;
  const gradients = loss.wants('grad')
    ? {
        values: loss.output('grad', shape, dtype)!,
        kernel: loss.output('gradKernel', [kernel.parameters.length], dtype)!,
        noise: loss.output('gradNoise', noiseShape, dtype)!,
      }
    : null;
  const info = matrices.info();

  if (!matrices.isEmpty) {
    const tree = kernel.tree();
    const fault = matrices.fault(explainCovariance);
    const sizes = { dtype, batch, n, features, isNoisePerPoint, jitter, constant };
    call.run(
      'gaussianProcessLoss',
      Object.assign(sizes, inputs, { kernel: tree, loss: losses, gradients, info, fault }),
    );
    return;
  }
  if (losses !== null) {
    const empty = { dtype, groups: batch, n, columns: 1, factor: inputs.values, whitened: inputs.values };
    call.run('multivariateLoss', { ...inputs, ...empty, constant, loss: losses });
  }
  if (gradients === null) return;
  fill(call, dtype, kernel.parameters.length, 0, gradients.kernel);
  fill(call, dtype, sizeOf(noiseShape), 0, gradients.noise);
}

export const gaussianProcessLossOps: Definitions<GaussianProcessLossOps<unknown>> = lossDefinitions(
  'gaussianProcessLoss',
  {
    dtypes: POINT_DTYPES,
    kernels: ['gaussianProcessLoss', 'multivariateLoss'],
    operands: [
      { name: 'values', gradient: 'grad' },
      { name: 'points', gradient: null },
      { name: 'kernel', gradient: 'gradKernel', isPlainData: true },
    ],
    variableOptions: [{ name: 'noise', gradient: 'gradNoise', mayBeNumber: true }],
    options: ['noise', 'jitter', 'full', ...FAILURE_OPTIONS],
    run,
  },
);
