import type { Booleans, Operand } from '../api/operand.js';
import { isInteger } from '../dtype.js';
import { LoglikError } from '../errors.js';
import { flagOption, type Options } from '../options.js';
import type { TokenLabelsPlan, Typed } from '../plans/index.js';
import type { Explain } from '../runtime/faults.js';
import type { OpCall } from '../runtime/op-call.js';
import type { Source } from '../runtime/source.js';
import { type Shape, sizeOf } from '../shape.js';
import { explainLabel } from './class-loss.js';
import { explainElement } from './loss.js';
import { checkShape, labelInput, takeOption } from './operands.js';

export interface AttentionMaskOption {
  /** Integers or booleans, one a position. A position with 0 is ignored, and with `shift` so is the one before it. */
  attentionMask?: Operand | Booleans | null;
}

export interface SequenceOptions extends AttentionMaskOption {
  /** Scores position i against `target[i + 1]`, along the target's last axis, and ignores the last. Default `false`. */
  shift?: boolean;
}

export const SEQUENCE_OPTIONS = ['shift', 'attentionMask'];

export interface Sequence<M> {
  readonly shift: boolean;
  readonly mask: Source<M> | null;
}

export const WHOLE_SEQUENCE = { shift: false, mask: null };

/** What `tokenLabels` gives to a position that is ignored. */
export const IGNORED_TOKEN = -1;

const MAX_CLASSES = 2 ** 31 - 1;
const WITH_BOOLEANS = { takesBooleans: true };

/** `null` if the call has neither option. */
export function takeSequence<M>(call: OpCall<M>, options: Options): Sequence<M> | null {
  const shift = flagOption(call.op, 'shift', options.shift);
  const mask = takeOption(call, 'attentionMask', options.attentionMask, WITH_BOOLEANS);
  return shift || mask ? { shift, mask } : null;
}

export function sequenceOptionName<M>({ shift }: Sequence<M>): string {
  return shift ? 'shift' : 'attentionMask';
}

export function checkClassCount<M>(call: OpCall<M>, classes: number): void {
  if (classes <= MAX_CLASSES) return;
  const rule = `there are ${classes} classes; the limit is ${MAX_CLASSES}`;
  throw new LoglikError('UNSUPPORTED', rule, { op: call.op });
}

function maskInput<M>(call: OpCall<M>, mask: Source<M>, positions: Shape): Typed<M> {
  checkShape(call, mask, positions, 'an entry for each position');
  if (mask.handle && !isInteger(mask.handle.dtype))
    call.refuse(`attentionMask must be uint8, int32 or int64, got ${mask.dtype}`);
  return labelInput(call, mask);
}

/** Takes its inputs, so it comes before any output. */
export function planTokenLabels<M>(
  call: OpCall<M>,
  sequence: Sequence<M>,
  target: Source<M> | null,
  shape: Shape,
  classes: number,
  ignoreIndex: number,
): TokenLabelsPlan<M> {
  const { shift, mask } = sequence;
  if (shift && shape.length === 0) call.refuse('shift needs a sequence axis, but there is one row of logits');
  checkClassCount(call, classes);
  if (!call.runtime.kernels.tokenLabels) {
    const lack = `${call.runtime.driver.name} does not support ${sequenceOptionName(sequence)}`;
    throw new LoglikError('UNSUPPORTED', lack, { op: call.op });
  }
  const positions = sizeOf(shape);
  return {
    positions,
    length: shape.at(-1) ?? 1,
    shift,
    labels: target && labelInput(call, target),
    mask: mask && maskInput(call, mask, shape),
    classes,
    ignoreIndex,
    out: call.scratch(4 * positions),
    fault: null,
  };
}

export function tokenLabelsOf<M>({ out }: TokenLabelsPlan<M>): Typed<M> {
  return { memory: out, dtype: 'int32' };
}

function explainToken({ positions, classes, ignoreIndex }: TokenLabelsPlan<unknown>): Explain {
  const ofMask = explainElement('attentionMask', '0 to ignore a position, or positive to keep it');
  const ofLabel = explainLabel(classes, ignoreIndex);
  return ({ index: overall, value }) => {
    const index = overall % positions;
    return { index, message: (overall < positions ? ofMask : ofLabel)({ index, value }) };
  };
}

/** Its faults are the call's errors, so the kernel that follows records none. */
export function runTokenLabels<M>(call: OpCall<M>, plan: TokenLabelsPlan<M>): void {
  if (plan.positions === 0) return;
  plan.fault = call.expectFaults(explainToken(plan));
  call.run('tokenLabels', plan);
}
