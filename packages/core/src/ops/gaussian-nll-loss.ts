import type { Operand } from '../api/operand.js';
import type { Owned } from '../api/tensor.js';
import { isHalf, REAL_DTYPES, type RealDtype } from '../dtype.js';
import type { Source } from '../intake/source.js';
import type { Typed } from '../kernels.js';
import { flagOption, NOT_NEGATIVE, numberOption } from '../options.js';
import type { Call } from '../runtime/call.js';
import type { Explain } from '../runtime/faults.js';
import { broadcastStrides, formatShape, sameShape, type Shape } from '../shape.js';
import { checkAxisCount } from './broadcast.js';
import type { Definitions } from './definition.js';
import {
  LossCall,
  type LossForm,
  lossForms,
  type LossOptions,
  type LossPlan,
  type LossTensor,
  type OutOption,
  type OutsOption,
  type RealTensor,
  type WithGradOptions,
} from './loss.js';
import { sharedDtype } from './operands.js';

/** An axis of the input, with the strides in elements at which the other operands follow it: 0 where they broadcast. */
export interface GaussianAxis {
  size: number;
  targetStride: number;
  varianceStride: number;
}

/**
 * A negative variance is a fault, at its index in the variance. Its own gradient is NaN, and so are the losses and
 * gradients of the elements that it serves.
 */
export interface GaussianNllLossPlan<M> extends LossPlan<M> {
  size: number;
  /** From 1 to `MAX_AXES` axes, the outermost first. Neighbours that broadcast alike are merged. */
  axes: readonly GaussianAxis[];
  input: M;
  target: M;
  /** A tensor has the input's dtype, or `float32` beside a 16-bit input if it has one element. */
  variance: number | Typed<M>;
  /** 1 for a number. It may be positive when `size` is 0: the variance is still checked, and its gradient is 0. */
  varianceSize: number;
  eps: number;
  /** Added to each element's loss. */
  constant: number;
  /** In the variance's dtype. Given exactly when there is a `grad` and the variance is a tensor. */
  gradVariance: M | null;
}

export interface GaussianNllLossOptions extends LossOptions {
  /** The least variance that is used. Default 1e-6. */
  eps?: number;
  /** Adds the constant ln(2π) / 2. */
  full?: boolean;
}

/** `V` is `null` when the variance is a number. */
export interface GaussianGradients<H = unknown, V = RealTensor<H>> extends Owned {
  grad: RealTensor<H>;
  gradVariance: V;
}

export interface GaussianNllLossResult<H = unknown, V = RealTensor<H>> extends GaussianGradients<H, V> {
  loss: LossTensor<H>;
}

type GradVariance<V, H> = V extends number ? null : RealTensor<H>;

export interface GaussianNllLossOps<H> {
  /** (ln v + (input - target)² / v) / 2 for each element, where v = max(variance, eps). */
  gaussianNllLoss(
    input: Operand,
    target: Operand,
    variance: Operand,
    options?: GaussianNllLossOptions & OutOption,
  ): LossTensor<H>;
  /** The gradients of `gaussianNllLoss`. */
  gaussianNllLossBackward<V extends Operand>(
    gradOutput: Operand,
    input: Operand,
    target: Operand,
    variance: V,
    options?: GaussianNllLossOptions & OutsOption<'grad' | 'gradVariance'>,
  ): GaussianGradients<H, GradVariance<V, H>>;
  /** `gaussianNllLoss` and its gradients in one pass. */
  gaussianNllLossWithGrad<V extends Operand>(
    input: Operand,
    target: Operand,
    variance: V,
    options?: GaussianNllLossOptions & WithGradOptions<'grad' | 'gradVariance'>,
  ): GaussianNllLossResult<H, GradVariance<V, H>>;
}

export const HALF_LOG_TWO_PI = Math.log(2 * Math.PI) / 2;

function broadcastsTo(shape: Shape, full: Shape): boolean {
  return shape.length === full.length && shape.every((size, axis) => size === 1 || size === full[axis]);
}

/** The variance's shape at the input's rank. */
function alignVariance<M>(call: Call<M>, variance: Source<M> | number, input: Shape): Shape {
  if (typeof variance === 'number' || variance.size === 1) return input.map(() => 1);
  const { shape } = variance;
  if (input.length > 0 && sameShape(shape, input.slice(0, -1))) return [...shape, 1];
  if (broadcastsTo(shape, input)) return shape;
  const rule = `one element, or the shape of input ${formatShape(input)}: without its last axis, or with any sizes 1`;
  return call.refuse(`variance must have ${rule}; got ${formatShape(shape)}`);
}

function mergeAxes(input: Shape, target: Shape, variance: Shape): GaussianAxis[] {
  const targetStrides = broadcastStrides(target);
  const varianceStrides = broadcastStrides(variance);
  const axes: GaussianAxis[] = [];
  input.forEach((size, i) => {
    if (size === 1) return;
    const axis = { size, targetStride: targetStrides[i]!, varianceStride: varianceStrides[i]! };
    const outer = axes.at(-1);
    if (
      outer?.targetStride === size * axis.targetStride &&
      outer.varianceStride === size * axis.varianceStride
    ) {
      axis.size *= axes.pop()!.size;
    }
    axes.push(axis);
  });
  return axes.length > 0 ? axes : [{ size: 1, targetStride: 0, varianceStride: 0 }];
}

/** Of the input, and of the variance. One variance beside 16-bit data stays in float32, where its gradient fits. */
function readDtypes<M>(
  call: Call<M>,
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

const explainVariance: Explain = ({ index, value }) =>
  `variance at flat index ${index} must be 0 or more${value === undefined ? '' : `, got ${value}`}`;

function run<M>(
  call: Call<M>,
  form: LossForm,
  gradOutput: unknown,
  x: unknown,
  t: unknown,
  v: unknown,
  options: unknown,
): unknown {
  const loss = new LossCall(call, form, gradOutput, options);
  const input = call.take('input', x);
  const target = call.take('target', t);
  const variance = typeof v === 'number' ? v : call.take('variance', v);
  const isNumber = typeof variance === 'number';
  const { shape } = input;
  if (isNumber && variance < 0) call.refuse(`variance must be 0 or more, got ${variance}`);
  if (isNumber && form.kind !== 'forward' && loss.given('gradVariance') !== undefined) {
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
    axes: checkAxisCount(call, mergeAxes(shape, target.shape, alignVariance(call, variance, shape))),
    varianceSize: isNumber ? 1 : variance.size,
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
  return loss.result();
}

const { forward, backward, withGrad } = lossForms(['eps', 'full'], ['grad', 'gradVariance']);
const needs = { dtypes: REAL_DTYPES, kernels: ['gaussianNllLoss'] } as const;

export const gaussianNllLossOps: Definitions<GaussianNllLossOps<unknown>> = {
  gaussianNllLoss: { ...needs, method: (call, x, t, v, o) => run(call, forward, 1, x, t, v, o) },
  gaussianNllLossBackward: { ...needs, method: (call, g, x, t, v, o) => run(call, backward, g, x, t, v, o) },
  gaussianNllLossWithGrad: { ...needs, method: (call, x, t, v, o) => run(call, withGrad, 1, x, t, v, o) },
};
