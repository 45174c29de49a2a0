import type { Labels, Operand } from '../api/operand.js';
import type { Owned, Tensor } from '../api/tensor.js';
import { computeDtype, type Dtype, REAL_DTYPES, type RealDtype } from '../dtype.js';
import { numberOption, type NumberRule, readOptions } from '../options.js';
import type { OpCall } from '../runtime/op-call.js';
import { formatShape, type Shape, sizeOf } from '../shape.js';
import { readIgnoreIndex, readRows } from './class-loss.js';
import type { Definitions } from './definition.js';
import { LOGIT_SCALE_OPTIONS, type LogitScaleOptions, readLogitScale } from './logit-scale.js';
import { checkShape, sharedDtype } from './operands.js';
import { bundle, type Given, type LossTensor, type OutsOption, readOuts, type Real } from './results.js';
import {
  checkClassCount,
  planTokenLabels,
  runTokenLabels,
  SEQUENCE_OPTIONS,
  type SequenceOptions,
  takeSequence,
  WHOLE_SEQUENCE,
} from './token-labels.js';

export interface ScoreTokensOptions extends SequenceOptions, LogitScaleOptions {
  /** The label of positions to skip. Default -100. */
  ignoreIndex?: number;
  /** How many of the likeliest classes to give: from 0 to 64, and at most the classes. Default 0. */
  top?: number;
}

type IfTarget<Target, T> = Target extends null ? null : T;
type IfTop<Top extends number, T> = number extends Top ? T | null : Top extends 0 ? null : T;

/** An ignored position has floats of 0 and integers of -1. `Target` and `Top` are the types of those arguments. */
export interface TokenScores<
  H = unknown,
  D extends RealDtype = RealDtype,
  Target extends Labels | null = Labels | null,
  Top extends number = number,
> extends Owned {
  /** The target's log-probability. */
  logProb: IfTarget<Target, LossTensor<H, D>>;
  /** How many logits are greater than the target's. */
  rank: IfTarget<Target, Tensor<'int32'> & H>;
  /** In nats. */
  entropy: LossTensor<H, D>;
  /** `[..., top]`, the greatest first. */
  topLogProbs: IfTop<Top, LossTensor<H, D>>;
  /** Their classes. Of equal logits, the lower index comes first. */
  topIndices: IfTop<Top, Tensor<'int32'> & H>;
}

const RESULTS = ['logProb', 'rank', 'entropy', 'topLogProbs', 'topIndices'] as const;
type ResultName = (typeof RESULTS)[number];

export interface ScoreTokensOps<H> {
  /** What is asked of a language model's logits `[..., classes]`, in one pass. `target` is `null` when generating. */
  scoreTokens<
    const X extends Operand = Operand,
    Target extends Labels | null = Labels | null,
    const Top extends number = 0,
  >(
    input: X,
    target: Target,
    options?: Given<Omit<ScoreTokensOptions, 'top'> & OutsOption<ResultName>> & { top?: Top },
  ): TokenScores<H, Real<X>, Target, Top>;
}

const OPTIONS = ['top', ...SEQUENCE_OPTIONS, 'ignoreIndex', ...LOGIT_SCALE_OPTIONS, 'out'];
const TOP: NumberRule = {
  words: 'a whole number from 0 to 64',
  holds: (x) => Number.isInteger(x) && x >= 0 && x <= 64,
};

function scoreTokens<M>(call: OpCall<M>, x: unknown, t: unknown, givenOptions: unknown): unknown {
  const options = readOptions(call.op, givenOptions, OPTIONS);
  const outs = readOuts(call, options.out, RESULTS);
  const source = call.take('input', x);
  const target = t === null ? null : call.take('target', t);
  const sequence = takeSequence(call, options);
  const dtype = sharedDtype(call, REAL_DTYPES, source);
  const { shape, classes } = readRows(call, source);
  if (target) checkShape(call, target, shape, `a label for each row of input ${formatShape(source.shape)}`);
  const top = numberOption(call.op, 'top', options.top, 0, TOP);
  if (top > classes) call.refuse(`top must be at most the ${classes} classes of input, got ${top}`);
  const ignoreIndex = readIgnoreIndex(call, options.ignoreIndex);
  const { softcap, temperature } = readLogitScale(call.op, options);
  checkClassCount(call, classes);
  call.need('scoreTokens');

  const input = call.input(source, dtype, true);
  const tokens =
    (target ?? sequence) &&
    planTokenLabels(call, sequence ?? WHOLE_SEQUENCE, target, shape, classes, ignoreIndex);
  function output(name: ResultName, of: Shape, type: Dtype, lack: string | null) {
    const given = outs[name] ?? undefined;
    if (!lack) return call.output(given === undefined ? name : `out.${name}`, given, of, type);
    return given === undefined ? null : call.refuse(`out.${name} is given, but ${lack}`);
  }
  const float = computeDtype(dtype);
  const [noTarget, noTop] = [target ? null : 'target is null', top > 0 ? null : 'top is 0'];
  const outputs = [
    output('logProb', shape, float, noTarget),
    output('rank', shape, 'int32', noTarget),
    output('entropy', shape, float, null),
    output('topLogProbs', [...shape, top], float, noTop),
    output('topIndices', [...shape, top], 'int32', noTop),
  ];
  const [logProb = null, rank = null, entropy, topLogProbs = null, topIndices = null] = outputs.map(
    (each) => each?.memory,
  );

  if (tokens) runTokenLabels(call, tokens);
  if (source.size > 0) {
    call.run('scoreTokens', {
      dtype,
      positions: sizeOf(shape),
      classes,
      top,
      softcap,
      temperature,
      input,
      labels: tokens && tokens.out,
      logProb,
      rank,
      entropy: entropy!,
      topLogProbs,
      topIndices,
    });
  }
  return bundle(RESULTS, outputs);
}

export const scoreTokensOps: Definitions<ScoreTokensOps<unknown>> = {
  scoreTokens: { dtypes: REAL_DTYPES, kernels: ['scoreTokens', 'tokenLabels'], method: scoreTokens },
};
