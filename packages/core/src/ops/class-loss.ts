import type { Operand } from '../api/operand.js';
import { computeDtype, type RealDtype } from '../dtype.js';
import { INTEGER, numberOption } from '../options.js';
import type { ClassLayout, Fault } from '../plans/index.js';
import type { OpCall } from '../runtime/op-call.js';
import type { Source } from '../runtime/source.js';
import { formatShape, lacksOnlyAxis, type Shape, sizeOf, withoutAxis } from '../shape.js';
import { INPUT, type OperandRole } from './definition.js';
import type { LossOptions } from './loss.js';
import { checkShape, convertedInput } from './operands.js';
import type { LossResult, LossTensor } from './results.js';

export interface AxisOption {
  /** The class axis. Default -1; use 1 for NCHW. */
  axis?: number;
}

export interface ClassLossOptions extends LossOptions, AxisOption {
  /** One weight a class. */
  weight?: Operand | null;
  /** The label of positions to skip. Default -100. */
  ignoreIndex?: number;
}

export interface ClassLossResult<H = unknown, D extends RealDtype = RealDtype> extends LossResult<H, D> {
  /** The sum of the weights of the positions that are not ignored, which is the mean's divisor. */
  totalWeight: LossTensor<H, D>;
}

export const LABELLED_OPERANDS: readonly OperandRole[] = [
  INPUT,
  { name: 'target', gradient: null, mayBeLabels: true },
];
export const CLASS_LOSS_OPTIONS = ['axis', 'weight', 'ignoreIndex'];

export function readClassAxis<M>(call: OpCall<M>, { name, shape }: Source<M>, given: unknown): number {
  const axis = numberOption(call.op, 'axis', given, -1, INTEGER);
  const rank = shape.length;
  if (rank === 0) call.refuse(`${name} must have a class axis, got the shape []`);
  if (axis < -rank || axis >= rank) {
    call.refuse(`axis must be from ${-rank} to ${rank - 1} for ${name} ${formatShape(shape)}, got ${axis}`);
  }
  return axis < 0 ? axis + rank : axis;
}

export function classLayout(shape: Shape, axis: number): ClassLayout {
  return { outer: sizeOf(shape, 0, axis), classes: shape[axis]!, inner: sizeOf(shape, axis + 1) };
}

/** The shape of the positions of logits `[..., classes]`. A softmax needs a class. */
export function readRows<M>(call: OpCall<M>, logits: Source<M>): { shape: Shape; classes: number } {
  const axis = readClassAxis(call, logits, undefined);
  const [shape, classes] = [logits.shape.slice(0, axis), logits.shape[axis]!];
  if (classes === 0 && sizeOf(shape) > 0)
    call.refuse(`${logits.name} must have at least one class, got the shape ${formatShape(logits.shape)}`);
  return { shape, classes };
}

export function checkLabelShape<M>(
  call: OpCall<M>,
  input: Shape,
  target: Shape,
  axis: number,
  or = '',
): void {
  if (lacksOnlyAxis(target, input, axis)) return;
  const wanted = withoutAxis(input, axis);
  const fitting = input.findIndex((_, other) => lacksOnlyAxis(target, input, other));
  const remedy = fitting < 0 ? '' : `; it would fit with axis: ${fitting}`;
  const rule = `the shape of input ${formatShape(input)} without axis ${axis}, ${formatShape(wanted)}${or}`;
  call.refuse(`target must have ${rule}, got ${formatShape(target)}${remedy}`);
}

export function weightInput<M>(
  call: OpCall<M>,
  weight: Source<M> | null,
  classes: number,
  dtype: RealDtype,
): M | null {
  if (!weight) return null;
  checkShape(call, weight, [classes], 'one entry a class');
  return convertedInput(call, weight, computeDtype(dtype));
}

export function readIgnoreIndex<M>(call: OpCall<M>, given: unknown): number {
  return numberOption(call.op, 'ignoreIndex', given, -100, INTEGER);
}

export function explainLabel(
  classes: number,
  ignoreIndex: number,
  backgroundIndex?: number,
): (fault: Fault) => string {
  return ({ index, value }) => {
    const background = backgroundIndex === undefined ? '' : `, backgroundIndex (${backgroundIndex})`;
    const rule = `a class from 0 to ${classes - 1}${background} or ignoreIndex (${ignoreIndex})`;
    return `target at flat index ${index} must be ${rule}${value === undefined ? '' : `, got ${value}`}`;
  };
}
