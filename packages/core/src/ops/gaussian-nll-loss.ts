import type { DtypesAllowedBy, Narrowed, Operand } from '../api/operand.js';
import type { Owned } from '../api/tensor.js';
import { isHalf, REAL_DTYPES, type RealDtype } from '../dtype.js';
import { flagOption, NOT_NEGATIVE, numberOption } from '../options.js';
import type { GaussianAxis } from '../plans/index.js';
import type { OpCall } from '../runtime/op-call.js';
import type { Source } from '../runtime/source.js';
import { formatShape, sameShape, type Shape, sizeOf } from '../shape.js';
import { broadcastStrides, pairedAxes } from '../views/axes.js';
import { type Definitions, INPUT } from './definition.js';
import {
  explainElement,
  lossDefinitions,
  type LossOptions,
  type LossRequest,
  type WithGradOptions,
} from './loss.js';
import { sharedDtype } from './operands.js';
import { checkAxisCount } from './primitives.js';
import type { Given, LossTensor, OutOption, OutsOption, Real, RealTensor } from './results.js';

export interface GaussianNllLossOptions extends LossOptions {
  /** The least variance that is used. Default 1e-6. */
  eps?: number;
  /** Adds the constant ln(2π) / 2. */
  full?: boolean;
  /** The third operand is ln v. Nothing is clamped, and `gradVariance` is by ln v. */
  logVariance?: boolean;
}

/** `V` is `null` when the variance is a number. */
export interface GaussianGradients<
  H = unknown,
  V = RealTensor<H>,
  D extends RealDtype = RealDtype,
> extends Owned {
  grad: RealTensor<H, D>;
  gradVariance: V;
}

export interface GaussianNllLossResult<
  H = unknown,
  V = RealTensor<H>,
  D extends RealDtype = RealDtype,
> extends GaussianGradients<H, V, D> {
  loss: LossTensor<H, D>;
}

/** One variance beside 16-bit data may be `float32`, so only another dtype tells the data's. */
type GaussianDtype<V, X, T> = 'float32' extends DtypesAllowedBy<V> ? Real<X, T> : Real<X, T, V>;

type GradVariance<H, V, D extends RealDtype> = V extends number
  ? null
  : RealTensor<H, Narrowed<D | (D extends 'float64' ? never : 'float32'), DtypesAllowedBy<V>>>;

export interface GaussianNllLossOps<H> {
  /** (ln v + (input - target)² / v) / 2 for each element, where v = max(variance, eps). */
  gaussianNllLoss<
    const V extends Operand = Operand,
    const X extends Operand = Operand,
    const T extends Operand = Operand,
  >(
    input: X,
    target: T,
    variance: V,
    options?: Given<GaussianNllLossOptions & OutOption>,
  ): LossTensor<H, GaussianDtype<V, X, T>>;
  /** The gradients of `gaussianNllLoss`. */
  gaussianNllLossBackward<
    const V extends Operand = Operand,
    const X extends Operand = Operand,
    const T extends Operand = Operand,
  >(
    gradOutput: Operand,
    input: X,
    target: T,
    variance: V,
    options?: Given<GaussianNllLossOptions & OutsOption<'grad' | 'gradVariance'>>,
  ): GaussianGradients<H, GradVariance<H, V, GaussianDtype<V, X, T>>, GaussianDtype<V, X, T>>;
  /** `gaussianNllLoss` and its gradients in one pass. */
  gaussianNllLossWithGrad<
    const V extends Operand = Operand,
    const X extends Operand = Operand,
    const T extends Operand = Operand,
  >(
    input: X,
    target: T,
    variance: V,
    options?: Given<GaussianNllLossOptions & WithGradOptions<'grad' | 'gradVariance'>>,
  ): GaussianNllLossResult<H, GradVariance<H, V, GaussianDtype<V, X, T>>, GaussianDtype<V, X, T>>;
}

export const HALF_LOG_TWO_PI = Math.log(2 * Math.PI) / 2;

function broadcastsTo(shape: Shape, full: Shape): boolean {
  return shape.length === full.length && shape.every((size, axis) => size === 1 || size === full[axis]);
}

/** The variance's shape at the input's rank. */
function alignVariance<M>(call: OpCall<M>, variance: Source<M> | number, input: Shape): Shape {
  if (typeof variance === 'number' || variance.size === 1) return input.map(() => 1);
  const { shape } = variance;
  if (input.length > 0 && sameShape(shape, input.slice(0, -1))) return [...shape, 1];
  if (broadcastsTo(shape, input)) return shape;
  const rule = `one element, or the shape of input ${formatShape(input)}: without its last axis, or with any sizes 1`;
  return call.refuse(`variance must have ${rule}; got ${formatShape(shape)}`);
}

function gaussianAxes(input: Shape, target: Shape, variance: Shape): GaussianAxis[] {
  const size = sizeOf(input);
  const varianceSize = sizeOf(variance);
  if (size > 1 && sizeOf(target) === size && (varianceSize === size || varianceSize === 1))
    return [{ size, targetStride: 1, varianceStride: varianceSize === 1 ? 0 : 1 }];
  return pairedAxes(input, broadcastStrides(target), broadcastStrides(variance)).map(
    ({ size, leftStride, rightStride }) => ({
      size,
      targetStride: leftStride,
      varianceStride: rightStride,
    }),
  );
}

/** Of the input, and of the variance. One variance beside 16-bit data stays in float32, where its gradient fits. */
function readDtypes<M>(
  call: OpCall<M>,
  input: Source<M>,
  target: Source<M>,
  variance: Source<M> | number,
): [RealDtype, RealDtype] {
  const half = [input.dtype, target.dtype].some((dtype) => dtype !== null && isHalf(dtype));
  if (
    typeof variance === 'number' ||
    (half && variance.size === 1 && (variance.dtype ?? 'float32') === 'float32')
  ) {
    return [sharedDtype(call, REAL_DTYPES, input, target), 'float32'];
  }
  const dtype = sharedDtype(call, REAL_DTYPES, input, target, variance);
  return [dtype, dtype];
}

const explainVariance = explainElement('variance', '0 or more');

function run<M>(call: OpCall<M>, loss: LossRequest<M>, x: unknown, t: unknown, v: unknown): void {
  const input = call.take('input', x);
  const target = call.take('target', t);
  const variance = typeof v === 'number' ? v : call.take('variance', v);
  const isNumber = typeof variance === 'number';
  const { shape } = input;
  const isLogVariance = flagOption(call.op, 'logVariance', loss.options.logVariance);
  if (isNumber && variance < 0 && !isLogVariance) call.refuse(`variance must be 0 or more, got ${variance}`);
  if (isNumber && loss.wants('gradVariance') && loss.given('gradVariance') !== undefined) {
    call.refuse('out.gradVariance needs a variance that is a tensor; a number has no gradient');
  }
  const [dtype, varianceDtype] = readDtypes(call, input, target, variance);
  if (!broadcastsTo(target.shape, shape)) {
    const rule = `the shape of input, ${formatShape(shape)}, in which any size may be 1`;
    call.refuse(`target must have ${rule}, got ${formatShape(target.shape)}`);
  }
  call.run('gaussianNllLoss', {
    dtype,
    size: input.size,
    axes: checkAxisCount(call, gaussianAxes(shape, target.shape, alignVariance(call, variance, shape))),
    varianceSize: isNumber ? 1 : variance.size,
    isLogVariance,
    eps: numberOption(call.op, 'eps', loss.options.eps, 1e-6, NOT_NEGATIVE),
    constant: flagOption(call.op, 'full', loss.options.full) ? HALF_LOG_TWO_PI : 0,
    reduction: loss.reduction,
    emptyMean: loss.emptyMean,
    input: call.input(input, dtype),
    target: call.input(target, dtype),
    variance: isNumber ? variance : { memory: call.input(variance, varianceDtype), dtype: varianceDtype },
    normalizer: loss.normalizer(dtype),
    gradOutput: loss.gradOutput(shape, dtype),
    loss: loss.loss(shape, dtype),
    grad: loss.output('grad', shape, dtype, 'input'),
    gradVariance: isNumber ? null : loss.output('gradVariance', variance.shape, varianceDtype),
    fault: call.expectFaults(explainVariance),
  });
}

export const gaussianNllLossOps: Definitions<GaussianNllLossOps<unknown>> = lossDefinitions(
  'gaussianNllLoss',
  {
    dtypes: REAL_DTYPES,
    kernels: ['gaussianNllLoss'],
    operands: [
      INPUT,
      { name: 'target', gradient: 'negatedGrad' },
      { name: 'variance', gradient: 'gradVariance', mayBeNumber: true },
    ],
    options: ['eps', 'full', 'logVariance'],
    run,
  },
);
