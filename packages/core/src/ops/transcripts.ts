import type { Labels } from '../api/operand.js';
import { REAL_DTYPES } from '../dtype.js';
import { INTEGER, numberOption, type Options } from '../options.js';
import type { TranscriptsPlan } from '../plans/index.js';
import type { Explain } from '../runtime/faults.js';
import type { OpCall } from '../runtime/op-call.js';
import type { Source } from '../runtime/source.js';
import { formatShape, sameShape, type Shape } from '../shape.js';
import { readIgnoreIndex } from './class-loss.js';
import { explainElement } from './loss.js';
import { checkEmptyRows, checkShape, labelInput, sharedDtype, takeOption } from './operands.js';

/** The options of `ctcLoss` and `ctcAlign`. */
export interface TranscriptOptions {
  /** How many frames each utterance has. The rest are skipped. Default: all. */
  inputLengths?: Labels | null;
  /** How many labels each transcript has. Default: all up to its last that is not `ignoreIndex`. */
  targetLengths?: Labels | null;
  /** The class that stands for no label. Default 0. */
  blank?: number;
  /** The label that pads a transcript. Default -100. */
  ignoreIndex?: number;
}

export const TRANSCRIPT_OPTIONS = ['inputLengths', 'targetLengths', 'blank', 'ignoreIndex'];

/** A call's checked operands. */
interface Transcripts<M> {
  /** `[batch]`, or `[]` for one utterance. */
  batchShape: Shape;
  plan: Omit<TranscriptsPlan<M>, 'fault'>;
  explain: Explain;
}

function checkShapes<M>(call: OpCall<M>, { shape: input }: Source<M>, { shape: target }: Source<M>): Shape {
  if (input.length !== 2 && input.length !== 3) {
    call.refuse(`input must be [batch, frames, classes] or [frames, classes], got ${formatShape(input)}`);
  }
  const batchShape = input.slice(0, -2);
  if (target.length > 0 && sameShape(target.slice(0, -1), batchShape)) return batchShape;
  const isBatched = batchShape.length > 0;
  let remedy = '';
  if (isBatched && target.length === 2 && target[0] === input[1])
    remedy = '; if input is [frames, batch, classes], swap its first two axes';
  if (isBatched && target.length === 1) remedy = '; give each transcript a row, padded with ignoreIndex';
  const wanted = isBatched ? `[${input[0]}, longest]` : '[longest]';
  return call.refuse(
    `target must be ${wanted} for input ${formatShape(input)}, got ${formatShape(target)}${remedy}`,
  );
}

function readBlank<M>(call: OpCall<M>, given: unknown, { shape }: Source<M>): number {
  const blank = numberOption(call.op, 'blank', given, 0, INTEGER);
  const classes = shape.at(-1)!;
  if (classes === 0) call.refuse(`input must have a class for the blank, got ${formatShape(shape)}`);
  if (blank >= 0 && blank < classes) return blank;
  return call.refuse(`blank must be a class from 0 to ${classes - 1}, got ${blank}`);
}

function explainTranscripts<M>(plan: Transcripts<M>['plan']): Explain {
  const { batch, frames, classes, longest, blank, ignoreIndex } = plan;
  const padding = plan.targetLengths
    ? 'targetLengths must leave out the padding'
    : 'padding may only follow the last label';
  return ({ index: overall, value }) => {
    const at = (index: number, name: string, rule: string, remedy = ''): ReturnType<Explain> => ({
      index,
      message: `${explainElement(name, rule)({ index, value })}${remedy}`,
    });
    if (overall < batch) return at(overall, 'inputLengths', `from 0 to the number of frames, ${frames}`);
    if (overall < 2 * batch)
      return at(overall - batch, 'targetLengths', `from 0 to the length of a row of target, ${longest}`);
    let remedy = '';
    if (Number(value) === blank) remedy = `; if it is padding, pass targetLengths or ignoreIndex: ${blank}`;
    if (Number(value) === ignoreIndex) remedy = `; that is ignoreIndex, and ${padding}`;
    const rule = `a class from 0 to ${classes - 1} other than blank (${blank})`;
    return at(overall - 2 * batch, 'target', rule, remedy);
  };
}

export function takeTranscripts<M>(
  call: OpCall<M>,
  x: unknown,
  t: unknown,
  options: Options,
): Transcripts<M> {
  const input = call.take('input', x);
  const target = call.take('target', t);
  const inputLengths = takeOption(call, 'inputLengths', options.inputLengths);
  const targetLengths = takeOption(call, 'targetLengths', options.targetLengths);
  const dtype = sharedDtype(call, REAL_DTYPES, input);
  const batchShape = checkShapes(call, input, target);
  const batch = batchShape[0] ?? 1;
  checkEmptyRows(call, input, batchShape);
  for (const lengths of [inputLengths, targetLengths]) {
    const isLone = batch === 1 && lengths?.size === 1 && lengths.shape.length <= 1;
    if (lengths && !isLone) checkShape(call, lengths, batchShape, 'one entry an utterance');
  }
  const plan = {
    dtype,
    batch,
    frames: input.shape.at(-2)!,
    classes: input.shape.at(-1)!,
    longest: target.shape.at(-1)!,
    blank: readBlank(call, options.blank, input),
    ignoreIndex: readIgnoreIndex(call, options.ignoreIndex),
    input: call.input(input, dtype),
    labels: labelInput(call, target),
    inputLengths: inputLengths && labelInput(call, inputLengths, 'lengths'),
    targetLengths: targetLengths && labelInput(call, targetLengths, 'lengths'),
  };
  return { batchShape, plan, explain: explainTranscripts(plan) };
}
