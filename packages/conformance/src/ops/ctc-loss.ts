import { withChoices, type Case } from '../cases/case.js';
import {
  addLossOptionCases,
  chooseLossOptions,
  everyReduction,
  lossCall,
  type LossSpec,
} from '../cases/loss.js';
import {
  SMALLEST_TRANSCRIPT,
  asUtterances,
  chooseTranscriptOptions,
  transcriptCall,
  transcriptTable,
  type TranscriptSpec,
} from '../cases/transcripts.js';
import { REAL_DTYPES, lossDtype } from '../precision.js';
import type { Random } from '../random.js';
import { Reducer } from '../reference/loss.js';
import { INEXACT, estimate, exponentialGrowth, type Outcome } from '../reference/outcome.js';
import { Sum } from '../reference/sum.js';
import {
  finalStates,
  readTranscripts,
  startOf,
  statesBefore,
  type Utterance,
} from '../reference/transcripts.js';
import { arrayAt, type TestCall } from '../test-call.js';
import { lossOp } from '../tested-op.js';

function logAdd(a: number, b: number): number {
  const [low, high] = a < b ? [a, b] : [b, a];
  return low === -Infinity ? high : high + Math.log1p(Math.exp(low - high));
}

/** Takes the greatest off each, so that their errors do not grow with the frames, and returns it. */
function centre(logs: Float64Array): number {
  const greatest = logs.reduce((a, b) => Math.max(a, b));
  if (greatest > -Infinity) for (let i = 0; i < logs.length; i++) logs[i]! -= greatest;
  return greatest;
}

/** The loss, and for each frame the share of the alignments that are in each class. */
function sumAlignments({ states, logProbabilities }: Utterance): { loss: number; shares: Float64Array[] } {
  const before = states.map((_, state) => statesBefore(states, state));
  const over = (logs: Float64Array, some: number[]): number =>
    some.reduce((total, state) => logAdd(total, logs[state]!), -Infinity);
  const total = new Sum();
  let last = startOf(states);
  const forward = logProbabilities.map((frame) => {
    const previous = last;
    last = previous.map((_, state) => over(previous, before[state]!) + frame[states[state]!]!);
    total.add(centre(last));
    return last;
  });
  total.add(over(last, finalStates(states)));
  const shares: Float64Array[] = [];
  let rest = last.map((_, state) => (finalStates(states).includes(state) ? 0 : -Infinity));
  for (let t = total.value > -Infinity ? forward.length - 1 : -1; t >= 0; t--) {
    const frame = logProbabilities[t]!;
    const through = forward[t]!.map((log, state) => log + rest[state]!);
    centre(through);
    const whole = through.reduce(logAdd);
    const share = (shares[t] = new Float64Array(frame.length));
    const earlier = new Float64Array(states.length).fill(-Infinity);
    states.forEach((c, state) => {
      share[c]! += Math.exp(through[state]! - whole);
      for (const from of before[state]!) earlier[from] = logAdd(earlier[from]!, rest[state]! + frame[c]!);
    });
    centre((rest = earlier));
  }
  return { loss: -total.value, shares };
}

function reference(call: TestCall): Outcome {
  const { shape, dtype } = arrayAt(call, 0);
  const { reduction = 'mean', zeroInfinity } = call.options;
  const { batchShape, frames, classes, utterances, fault } = readTranscripts(call);
  const reducer = new Reducer(call, utterances.length);
  const [terms, grad] = [estimate(batchShape, lossDtype(dtype)), estimate(shape, dtype)];
  for (const utterance of utterances) {
    const { index, states, logProbabilities, isFaulty, hasNan } = utterance;
    const start = index * frames * classes;
    if (reducer.isEmpty && !isFaulty) continue;
    if (isFaulty || hasNan) {
      terms.data[index] = NaN;
      grad.data.fill(NaN, start, start + (isFaulty ? frames : logProbabilities.length) * classes);
      continue;
    }
    const { loss, shares } = sumAlignments(utterance);
    if (loss === Infinity && zeroInfinity) continue;
    const length = reduction === 'mean' ? Math.max(1, states.length >> 1) : 1;
    const scale = loss + logProbabilities.length;
    terms.data[index] = loss / length;
    terms.scale[index] = scale / length;
    const factor = reducer.gradientScale(index) / length;
    // Rounding errors in the frames' log-probabilities add up along an alignment, as a random walk does.
    const growth = 1 + scale / Math.sqrt(shares.length) / 16;
    shares.forEach((share, t) =>
      logProbabilities[t]!.forEach((log, c) => {
        const at = start + t * classes + c;
        const ofShare = states.includes(c) ? share[c]! * growth + 1 / 16 : 0;
        grad.data[at] = factor * (Math.exp(log) - share[c]!);
        grad.scale[at] = Math.abs(factor) * (Math.exp(log) * exponentialGrowth(log) + ofShare) + INEXACT;
      }),
    );
  }
  return { results: { loss: reducer.loss(terms, fault !== undefined), grad }, fault };
}

interface CtcSpec extends TranscriptSpec, LossSpec {
  zeroInfinity?: boolean;
}

function build(spec: CtcSpec, random: Random): TestCall {
  const { operands, options } = transcriptCall(spec, random);
  return lossCall(spec, random, spec.shape.slice(0, -2), operands, {
    ...options,
    zeroInfinity: spec.zeroInfinity,
  });
}

const chooseOptions = (choose: Random, spec: CtcSpec): Partial<CtcSpec> => ({
  ...chooseLossOptions(choose, spec),
  ...chooseTranscriptOptions(choose),
});

function cases(): Case[] {
  const table = transcriptTable(build, chooseOptions, { reduction: 'none' });
  addLossOptionCases(table, { shape: [3, 7, 4] }, { shape: [0, 7, 4] });
  return table.add(
    'no alignment',
    { default: everyReduction([false, true].map((zeroInfinity) => ({ shape: [3, 7, 4], zeroInfinity }))) },
    { with: { inputLengths: 'int32' }, edit: (call) => (call.options.inputLengths!.data[0] = 2) },
  ).cases;
}

export const ctcLoss = lossOp('ctcLoss', {
  dtypes: REAL_DTYPES,
  layout: 'utterances',
  reference,
  cases,
  smallest: SMALLEST_TRANSCRIPT,
  badValue: { operand: 'target', value: 2 },
  worksInPlace: true,
  randomCall: withChoices(build, asUtterances, chooseOptions),
  tileCall: build,
});
