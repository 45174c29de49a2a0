import type { Dtype } from '@loglik/core';
import { CaseTable, withChoices, type Case, type Topic } from '../cases/case.js';
import { logits, plantSpecialRows, plantVastLogits } from '../cases/class-rows.js';
import {
  addLossOptionCases,
  chooseLossOptions,
  lossCall,
  spoilGradOutput,
  type LossSpec,
} from '../cases/loss.js';
import { plantNearCertain } from '../cases/near-certain.js';
import {
  TOKEN_REGIMES,
  TOKEN_SWEEP,
  chooseMask,
  chooseTemperature,
  plantBadMask,
  tokenOptions,
  type TokenSpec,
} from '../cases/tokens.js';
import { floats, generate, type HostArray } from '../host-array.js';
import { NUMBER_DTYPES, REAL_DTYPES, lossDtype } from '../precision.js';
import type { Random } from '../random.js';
import { ClassLayout } from '../reference/class-layout.js';
import { Reducer } from '../reference/loss.js';
import { INEXACT, estimate, exponentialGrowth, type Outcome } from '../reference/outcome.js';
import { scaledLogits } from '../reference/scaled-logits.js';
import { SoftmaxRow } from '../reference/softmax-row.js';
import { Sum } from '../reference/sum.js';
import { FAULTY, tokenLabels } from '../reference/token-labels.js';
import { arrayAt, type TestCall } from '../test-call.js';
import { lossOp } from '../tested-op.js';

/** q · (exp(r) - 1 - r) with r = ln p - ln q. Over a row these add up to the divergence, and none is negative. */
function termOf(logP: number, logQ: number): number {
  const [p, q, r] = [Math.exp(logP), Math.exp(logQ), logP - logQ];
  if (logQ === -Infinity) return p;
  if (logP === -Infinity && logQ > -Infinity) return Infinity;
  return Math.abs(r) < 1 ? q * (Math.expm1(r) - r) : p - q - q * r;
}

/** p - q with its scale. Likely classes are told apart by what they lack of 1. */
function differenceOf(logP: number, logQ: number): [value: number, scale: number] {
  const of = Math.min(logP, logQ) > -Math.LN2 ? Math.expm1 : Math.exp;
  const [p, q] = [of(logP), of(logQ)];
  const scaleOf = (x: number): number => Math.abs(x) * exponentialGrowth(Math.log(Math.abs(x)));
  return [p - q, scaleOf(p) + scaleOf(q) + INEXACT];
}

function reference(call: TestCall): Outcome {
  const [input, target] = [arrayAt(call, 0), arrayAt(call, 1)];
  const { temperature = 1 } = call.options;
  const layout = new ClassLayout(input.shape);
  const { labels, fault } = tokenLabels(layout.positionShape, null, 1, call.options);
  const reducer = new Reducer(call, labels.data.filter((label) => label === 0).length);
  const terms = estimate(layout.positionShape, lossDtype(input.dtype));
  const grad = estimate(input.shape, input.dtype);
  const [student, teacher] = [input, target].map((each) => scaledLogits(each, layout, call.options).logits);
  const [p, q] = [new SoftmaxRow(layout), new SoftmaxRow(layout)];

  labels.data.forEach((label, position) => {
    if (label === FAULTY) {
      terms.data[position] = NaN;
      layout.writeRow(grad.data, position, () => NaN);
    }
    if (label < 0 || reducer.isEmpty) return;
    p.read(student!, position);
    q.read(teacher!, position);
    const factor = reducer.gradientScale(position) / temperature;
    const divergence = new Sum();
    for (let c = 0; c < layout.classes; c++) {
      const [logP, logQ] = [p.logProbabilities[c]!, q.logProbabilities[c]!];
      const term = termOf(logP, logQ);
      const [difference, scale] = differenceOf(logP, logQ);
      divergence.add(term);
      // An error in r moves a term by p - q times as much, so equal rows must give exactly 0.
      const ofR =
        Math.max(logP, logQ) > -Infinity && Math.min(logP, logQ) > -Infinity ? 1 - (logP + logQ) / 16 : 0;
      if (logP !== logQ)
        terms.scale[position]! +=
          term * exponentialGrowth(Math.max(logP, logQ)) + Math.abs(difference) * ofR + INEXACT;
      grad.data[layout.index(position, c)] = factor * difference;
      grad.scale[layout.index(position, c)] = Math.abs(factor) * scale + INEXACT;
    }
    terms.data[position] = divergence.value;
  });
  if (fault !== undefined) reducer.allowForBadLabel(grad);
  return { results: { loss: reducer.loss(terms, fault !== undefined), grad }, fault };
}

interface DivergenceSpec extends LossSpec, TokenSpec {
  /** Default: the input's. */
  targetDtype?: Dtype;
}

function build(spec: DivergenceSpec, random: Random): TestCall {
  const { shape, dtype, targetDtype = dtype } = spec;
  const positions = shape.slice(0, -1);
  const operands = [logits(spec, random), logits({ shape, dtype: targetDtype }, random)];
  return lossCall(spec, random, positions, operands, tokenOptions(spec, positions, random));
}

function chooseOptions(choose: Random, spec: DivergenceSpec): Partial<DivergenceSpec> {
  return {
    ...chooseLossOptions(choose, spec),
    targetDtype: choose.pick([undefined, lossDtype(spec.dtype)]),
    attentionMask: chooseMask(choose),
    temperature: chooseTemperature(choose),
  };
}

/** Rewrites the input and the target of an unreduced call. */
function planting(plant: (input: HostArray, target: HostArray) => unknown): Topic<DivergenceSpec> {
  return {
    with: (choose) => ({ reduction: 'none', temperature: choose.pick([undefined, 2]) }),
    edit: (call) => void plant(arrayAt(call, 0), arrayAt(call, 1)),
  };
}

/** Makes the target the input plus a little, as when a student has nearly learnt. */
function follow(input: HostArray, target: HostArray, by: number): void {
  target.data.set(generate(input.shape, target.dtype, (i) => input.data[i]! + by * ((i % 5) - 2)).data);
}

function cases(): Case[] {
  const table = new CaseTable(REAL_DTYPES, build);
  addLossOptionCases(table, { shape: [7, 6] }, { shape: [0, 6] });
  return table
    .add('sweep', TOKEN_SWEEP, { with: chooseOptions })
    .add('one row', { default: [{ shape: [9] }, { shape: [151936] }] })
    .add('target dtypes', { default: NUMBER_DTYPES.map((targetDtype) => ({ shape: [7, 6], targetDtype })) })
    .add(
      'equal rows',
      TOKEN_REGIMES,
      planting((input, target) => follow(input, target, 0)),
    )
    .add(
      'close rows',
      TOKEN_REGIMES,
      planting((input, target) => follow(input, target, 2 ** -12)),
    )
    .add(
      'near-certain',
      TOKEN_REGIMES,
      planting((input, target) => (plantNearCertain(input, -1), follow(input, target, 0.5))),
    )
    .add(
      'special input',
      TOKEN_REGIMES,
      planting((input) => plantSpecialRows(input, -1)),
    )
    .add(
      'special target',
      TOKEN_REGIMES,
      planting((_, target) => plantSpecialRows(target, -1)),
    )
    .add(
      'special rows',
      TOKEN_REGIMES,
      planting((...both) => both.forEach((each) => plantSpecialRows(each, -1))),
    )
    .add(
      'vast logits',
      TOKEN_REGIMES,
      planting((...both) => both.forEach((each) => plantVastLogits(each, -1))),
    )
    .add('skipped rows hold NaN', TOKEN_REGIMES, {
      with: (choose, spec) => ({ ...chooseOptions(choose, spec), attentionMask: 'uint8' }),
      edit(call, { shape }) {
        call.options.attentionMask!.data.forEach((entry, position) => {
          if (entry !== 0) return;
          new ClassLayout(shape).writeRow(arrayAt(call, position % 2).data, position, () => NaN);
          spoilGradOutput(call, position);
        });
      },
    })
    .add(
      'all masked',
      { default: [{ shape: [4, 3] }, { shape: [4, 3], emptyMean: 'zero' }] },
      { with: { attentionMask: 'int32' }, edit: (call) => call.options.attentionMask!.data.fill(0) },
    )
    .add('bad mask', TOKEN_REGIMES, { with: { attentionMask: 'int32' }, edit: (call) => plantBadMask(call) })
    .cases;
}

export const klDivergence = lossOp('klDivergence', {
  dtypes: REAL_DTYPES,
  layout: 'rows',
  reference,
  cases,
  smallest: { input: floats([1, 2], [0.5, -1]), target: floats([1, 2], [0, 1]) },
  worksInPlace: true,
  randomCall: withChoices(build, chooseOptions),
  tileCall: build,
});
