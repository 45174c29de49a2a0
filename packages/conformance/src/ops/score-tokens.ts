import type { Dtype } from '@loglik/core';
import { CaseTable, defined, shapes, withChoices, type Case } from '../cases/case.js';
import { logits, plantEqualLogits, plantSpecialRows, plantVastLogits } from '../cases/class-rows.js';
import { BAD_LABELS, plantBadLabels, randomLabels } from '../cases/labels.js';
import { plantNearCertain } from '../cases/near-certain.js';
import {
  TOKEN_REGIMES,
  TOKEN_SWEEP,
  chooseLogitScale,
  chooseSequence,
  plantBadMask,
  tokenOptions,
  type TokenSpec,
} from '../cases/tokens.js';
import { floats, generate, integers, type HostArray } from '../host-array.js';
import { REAL_DTYPES, lossDtype } from '../precision.js';
import type { Random } from '../random.js';
import { ClassLayout } from '../reference/class-layout.js';
import { INEXACT, estimate, exponentialGrowth, type Outcome } from '../reference/outcome.js';
import { scaledLogits } from '../reference/scaled-logits.js';
import { SoftmaxRow } from '../reference/softmax-row.js';
import { Sum } from '../reference/sum.js';
import { FAULTY, tokenLabels } from '../reference/token-labels.js';
import { arrayAt, type Delivery, type TestCall } from '../test-call.js';
import { plainOp } from '../tested-op.js';

/** The classes of the greatest logits. NaN counts as a mask, and of equals the lower index is first. */
function likeliest(logits: Float64Array, count: number): number[] {
  const keys = logits.map((logit) => (Number.isNaN(logit) ? -Infinity : logit));
  const found: number[] = [];
  keys.forEach((key, c) => {
    let place = found.length;
    while (place > 0 && key > keys[found[place - 1]!]!) place--;
    if (place < count) found.splice(place, 0, c);
    if (found.length > count) found.pop();
  });
  return found;
}

function entropyOf(row: SoftmaxRow): [value: number, scale: number] {
  const value = new Sum();
  let scale = INEXACT;
  row.logProbabilities.forEach((logProbability, c) => {
    if (logProbability === -Infinity) return;
    const probability = Math.exp(logProbability);
    value.add(-probability * logProbability);
    scale += probability * row.scaleOf(c) * exponentialGrowth(logProbability);
  });
  return [value.value, scale];
}

function reference({ operands, options }: TestCall): Outcome {
  const [input, target] = operands as [HostArray, HostArray | null];
  const { top = 0 } = options;
  const layout = new ClassLayout(input.shape);
  const { positionShape: shape, classes } = layout;
  const { labels, fault } = tokenLabels(shape, target, classes, options);
  const scaled = scaledLogits(input, layout, options);
  const float = lossDtype(input.dtype);
  const [logProb, entropy, rank] = [estimate(shape, float), estimate(shape, float), estimate(shape, 'int32')];
  const [topLogProbs, topIndices] = [estimate([...shape, top], float), estimate([...shape, top], 'int32')];
  rank.data.fill(-1);
  topIndices.data.fill(-1);

  const row = new SoftmaxRow(layout);
  labels.data.forEach((label, position) => {
    if (label === FAULTY) {
      logProb.data[position] = entropy.data[position] = NaN;
      topLogProbs.data.fill(NaN, position * top, (position + 1) * top);
    }
    if (label < 0) return;
    const given = input.data.subarray(position * classes, (position + 1) * classes);
    const growth = scaled.growth[position]!;
    const { logProbabilities } = row.read(scaled.logits, position);
    logProb.data[position] = logProbabilities[label]!;
    logProb.scale[position] = growth * row.scaleOf(label);
    rank.data[position] = given.reduce((count, logit) => count + Number(logit > given[label]!), 0);
    const [value, scale] = entropyOf(row);
    entropy.data[position] = value;
    entropy.scale[position] = growth * scale;
    likeliest(given, top).forEach((c, place) => {
      topIndices.data[position * top + place] = c;
      topLogProbs.data[position * top + place] = logProbabilities[c]!;
      topLogProbs.scale[position * top + place] = growth * row.scaleOf(c);
    });
  });
  const ofTarget = target ? { logProb, rank } : { logProb: null, rank: null };
  const ofTop = top > 0 ? { topLogProbs, topIndices } : { topLogProbs: null, topIndices: null };
  return { results: { ...ofTarget, entropy, ...ofTop }, fault };
}

interface ScoreSpec extends TokenSpec {
  /** Default: int32. */
  labels?: Dtype | 'none';
  ignoreIndex?: number;
  /** It is cut to the number of classes. */
  top?: number;
  delivery?: Delivery;
  /** A label to plant. */
  bad?: number;
}

function build(spec: ScoreSpec, random: Random): TestCall {
  const { shape, labels = 'int32', ignoreIndex, delivery } = spec;
  const [positions, classes] = [shape.slice(0, -1), shape.at(-1)!];
  const target =
    labels === 'none' ? null : randomLabels(positions, labels, classes, [ignoreIndex ?? -100], random);
  const own = defined({ ignoreIndex, top: spec.top && Math.min(spec.top, classes) });
  return {
    operands: [logits(spec, random), target],
    options: { ...own, ...tokenOptions(spec, positions, random) },
    delivery,
  };
}

function chooseOptions(choose: Random, spec: ScoreSpec): Partial<ScoreSpec> {
  return {
    ...chooseSequence(choose, spec),
    ...chooseLogitScale(choose),
    labels: choose.pick(['uint8', 'int32', 'int64', 'none']),
    ignoreIndex: choose.pick([undefined, undefined, 255]),
    top: choose.pick([undefined, 1, 5, 64]),
    delivery: choose.pick([undefined, undefined, 'fresh', 'host']),
  };
}

function labelLastClass(call: TestCall, count: number): void {
  arrayAt(call, 1).data.fill(arrayAt(call, 0).shape.at(-1)! - 1, 0, count);
}

function plantSpecial(call: TestCall): void {
  plantSpecialRows(arrayAt(call, 0), -1);
  labelLastClass(call, 9);
}

const withLogits =
  (logitAt: (index: number) => number) =>
  (call: TestCall, { shape, dtype }: ScoreSpec): void =>
    void (call.operands[0] = generate(shape, dtype, logitAt));

function cases(): Case[] {
  const few = { top: 4 };
  return new CaseTable(REAL_DTYPES, build)
    .add('plain', TOKEN_SWEEP, { with: few })
    .add('sweep', TOKEN_SWEEP, { with: chooseOptions })
    .add('generating', { quick: shapes([9], [1, 151936]) }, { with: { labels: 'none', top: 5 } })
    .add('no positions', { default: shapes([0, 5], [2, 0, 5]) }, { with: { ...few, shift: true } })
    .add('special rows', TOKEN_REGIMES, { with: few, edit: plantSpecial })
    .add('special rows', TOKEN_REGIMES, { with: { ...few, temperature: 0.7 }, edit: plantSpecial })
    .add('special rows', TOKEN_REGIMES, { with: { ...few, softcap: 30 }, edit: plantSpecial })
    .add('vast logits', TOKEN_REGIMES, {
      with: { top: 2 },
      edit(call) {
        plantVastLogits(arrayAt(call, 0), -1);
        labelLastClass(call, 3);
      },
    })
    .add('near-certain', TOKEN_REGIMES, {
      with: few,
      edit: (call) => arrayAt(call, 1).data.set(plantNearCertain(arrayAt(call, 0), -1)),
    })
    .add('ties', TOKEN_REGIMES, { with: { top: 64 }, edit: withLogits((i) => (i * 7) % 3) })
    .add('rising logits', TOKEN_REGIMES, { with: { top: 64 }, edit: withLogits((i) => (i % 5000) / 512) })
    .add('long row of equal terms', { default: shapes([1, 262144]) }, { with: few, edit: plantEqualLogits })
    .add('bad label', TOKEN_REGIMES, {
      with: { ...few, shift: true },
      edit: (call, { shape }) => plantBadLabels(call, shape.at(-1)!),
    })
    .add(
      'bad label',
      { default: BAD_LABELS.map((row) => ({ shape: [41, 7], ...row })) },
      { dtypes: ['float32'], edit: (call, { bad }) => plantBadLabels(call, bad!) },
    )
    .add('bad mask', TOKEN_REGIMES, {
      with: { ...few, attentionMask: 'int64' },
      edit: (call) => plantBadMask(call, 1),
    }).cases;
}

export const scoreTokens = plainOp('scoreTokens', {
  results: ['logProb', 'rank', 'entropy', 'topLogProbs', 'topIndices'],
  dtypes: REAL_DTYPES,
  layout: 'rows',
  reference,
  cases,
  smallest: { input: floats([1, 2], [0.5, -1]), target: integers([1], [1]) },
  smallestSettings: { top: 1 },
  badValue: { operand: 'target', value: 2 },
  randomCall: withChoices(build, chooseOptions),
  tileCall: (spec, random) => build({ ...spec, labels: 'uint8', ignoreIndex: 255, top: 1 }, random),
});
