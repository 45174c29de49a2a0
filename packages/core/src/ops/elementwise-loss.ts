import type { Booleans, Operand } from '../api/operand.js';
import { BYTES_PER_ELEMENT, computeDtype, REAL_DTYPES, type RealDtype } from '../dtype.js';
import type { Broadcast, ElementwiseLossPlan } from '../plans/index.js';
import type { Explain } from '../runtime/faults.js';
import type { OpCall } from '../runtime/op-call.js';
import type { Source } from '../runtime/source.js';
import { formatShape, type Shape, sizeOf } from '../shape.js';
import { broadcastStrides, mergeAxes, padTo } from '../views/axes.js';
import { INPUT, type OperandRole } from './definition.js';
import type { LossOptions, LossRequest } from './loss.js';
import { checkShape, convertedInput, realInput, realOrNumber, sharedDtype } from './operands.js';
import { sumOverAxes } from './primitives.js';

export interface ElementwiseLossOptions extends LossOptions {
  /** Multiplies each term: a number, or anything that broadcasts to the input. It does not change the mean's divisor. */
  weight?: Operand | Booleans | null;
}

export const ELEMENTWISE_OPERANDS: readonly OperandRole[] = [INPUT, { name: 'target', gradient: null }];

const WITH_BOOLEANS = { takesBooleans: true };

/** An option that multiplies each element. */
export function takeFactor<M>(call: OpCall<M>, name: string, given: unknown): Source<M> | number {
  const factor = given ?? 1;
  return typeof factor === 'number' ? factor : call.take(name, factor, WITH_BOOLEANS);
}

function alignFactor<M>(call: OpCall<M>, { name, shape, size }: Source<M>, input: Shape): Shape {
  if (size === 1) return input.map(() => 1);
  const aligned = shape.length <= input.length ? padTo(shape, input.length) : null;
  if (aligned?.every((length, axis) => length === 1 || length === input[axis])) return aligned;
  const rule = `broadcast to input ${formatShape(input)}, with their last axes aligned`;
  return call.refuse(`${name} must ${rule}, got ${formatShape(shape)}`);
}

/** Kernels follow one run of axes. A factor that broadcasts within that run, as `[N, 1, W]` does, is spread over it first. */
export function factorInput<M>(
  call: OpCall<M>,
  source: Source<M> | number,
  input: Shape,
  dtype: RealDtype,
): Broadcast<M> | number {
  if (typeof source === 'number') return source;
  const strides = broadcastStrides(alignFactor(call, source, input));
  const axes = mergeAxes(input.map((size, axis) => ({ size, stride: strides[axis]! })));
  const repeat = axes.at(-1)?.stride === 0 ? axes.pop()!.size : 1;
  if (axes[0]?.stride === 0) axes.shift();
  const compute = computeDtype(dtype);
  const isEmpty = sizeOf(input) === 0;
  if (isEmpty || axes.length <= 1) {
    const factor = realOrNumber(call, source, compute);
    if (isEmpty) return 1;
    if (typeof factor === 'number') return factor;
    return { memory: factor.memory, dtype: factor.dtype, length: source.size, repeat };
  }
  const length = sizeOf(axes.map(({ size }) => size));
  const memory = call.scratch(length * BYTES_PER_ELEMENT[compute]);
  sumOverAxes(call, compute, axes, [], convertedInput(call, source, compute), memory);
  return { memory, dtype: compute, length, repeat };
}

/**
 * The plan of an elementwise loss. `opFields` gives the fields that this op adds, from options that it has taken
 * already.
 */
export function elementwisePlan<M, Fields extends object>(
  call: OpCall<M>,
  loss: LossRequest<M>,
  x: unknown,
  t: unknown,
  explain: Explain,
  opFields: (shape: Shape, dtype: RealDtype) => Fields,
): ElementwiseLossPlan<M> & Fields {
  const input = call.take('input', x);
  const target = call.take('target', t, WITH_BOOLEANS);
  const weight = takeFactor(call, 'weight', loss.options.weight);
  const dtype = sharedDtype(call, REAL_DTYPES, input);
  const { shape, size } = input;
  checkShape(call, target, shape, 'the shape of input');
  const fields = opFields(shape, dtype);
  const plan: ElementwiseLossPlan<M> = {
    dtype,
    size,
    reduction: loss.reduction,
    emptyMean: loss.emptyMean,
    input: call.input(input, dtype),
    target: realInput(call, target, computeDtype(dtype)),
    weight: factorInput(call, weight, shape, dtype),
    normalizer: loss.normalizer(dtype),
    gradOutput: loss.gradOutput(shape, dtype),
    loss: loss.loss(shape, dtype),
    grad: loss.output('grad', shape, dtype, 'input'),
    fault: call.expectFaults(explain),
  };
  return Object.assign(plan, fields);
}
