import type { Dtype } from '@loglik/core';
import { withChoices, type Case, type CaseTable, type Row, type Topic } from '../cases/case.js';
import {
  chooseElementwiseOptions,
  elementwiseTable,
  plantPairs,
  randomWeight,
  type ElementwiseSpec,
} from '../cases/elementwise-loss.js';
import { lossCall, withCostlyEnd } from '../cases/loss.js';
import { bothSigns } from '../cases/sigmoid.js';
import { floats, generate } from '../host-array.js';
import { REAL_DTYPES, roundoffOf, smallestPositive } from '../precision.js';
import type { Random } from '../random.js';
import { elementwiseLoss } from '../reference/elementwise-loss.js';
import { exponentialGrowth, type Outcome } from '../reference/outcome.js';
import { HALF_LOG_TWO_PI, times } from '../reference/scalars.js';
import { arrayAt, type TestCall } from '../test-call.js';
import { lossOp } from '../tested-op.js';

/** From here on, the terms of Stirling's series below reach double precision. */
const STIRLING_FROM = 16;
const STIRLING_SERIES = [1 / 12, -1 / 360, 1 / 1260, -1 / 1680, 1 / 1188, -691 / 360360];

/** ln Γ(t + 1) - t · ln t + t, for a positive t: what a count costs at its own rate. */
function costAtOwnRate(t: number): number {
  if (t < STIRLING_FROM) return costAtOwnRate(t + 1) + (t * Math.log1p(1 / t) - 1);
  const series = STIRLING_SERIES.reduceRight((later, coefficient) => later / (t * t) + coefficient, 0) / t;
  return Math.log(t) / 2 + HALF_LOG_TWO_PI + series;
}

function reference(call: TestCall): Outcome {
  const roundoff = roundoffOf(arrayAt(call, 0).dtype);
  return elementwiseLoss(call, Infinity, (x, t) => {
    const [rate, growth] = [Math.exp(x), exponentialGrowth(x)];
    const slope = rate - t;
    const slopeScale = rate * growth + t;
    if (rate === Infinity) return { loss: slope, lossScale: 0, slope, slopeScale };
    if (!call.options.full || t === 0) {
      return {
        loss: rate - times(t, x),
        lossScale: rate * growth + Math.abs(times(t, x)),
        slope,
        slopeScale,
      };
    }
    // The three parts nearly cancel, so the allowance is that of rounding x or ln t, and not that of the parts.
    const logRatio = x - Math.log(t);
    const excess = Math.abs(logRatio) < 1 ? t * Math.expm1(logRatio) : slope;
    const loss = excess - t * logRatio + costAtOwnRate(t);
    const lossScale = 2 + loss + Math.abs(slope) * growth + t * roundoff * x * x;
    return { loss, lossScale, slope, slopeScale };
  });
}

interface CountSpec extends ElementwiseSpec {
  full?: boolean;
}

function build(spec: CountSpec, random: Random): TestCall {
  const { shape, dtype, target = dtype, full } = spec;
  const count = (): number => (random.below(4) > 0 ? random.below(5) : random.uniform(0, 40));
  const operands = [withCostlyEnd(random.array(shape, dtype, -3, 3), 6), generate(shape, target, count)];
  return lossCall(spec, random, shape, operands, { weight: randomWeight(spec.weight, spec, random), full });
}

function chooseOptions(choose: Random, spec: CountSpec): Partial<CountSpec> {
  return { ...chooseElementwiseOptions(choose, spec), full: choose.pick([undefined, false, true, true]) };
}

const badTargets = (dtype: Dtype): number[] => [-1, -smallestPositive(dtype), -Infinity];

/** Each count at rates from its own to some standard deviations away, and far off. */
function plantCounts(counts: number[]): (call: TestCall) => void {
  const deviations = bothSigns([0, 0.3, 1, 4, 30]);
  return (call) => {
    plantPairs(call, deviations, counts);
    const [input, target] = [arrayAt(call, 0), arrayAt(call, 1).data];
    const logRateAt = (i: number): number =>
      Math.log(target[i]! || 1) + input.data[i]! / Math.sqrt(Math.max(target[i]!, 16));
    call.operands[0] = generate(input.shape, input.dtype, logRateAt);
  };
}

const SMALL_COUNTS = [...Array(41).keys(), 1e-6, 0.01, 0.4616, 0.5, 1.5, 2.5, 7.99, 9.5, 15.99, 63, 64, 255];
const LARGE_COUNTS = [100, 1000, 12345, 1e5, 1e6, 2 ** 24 + 2, 1e9, 2 ** 31 - 128];

function cases(): Case[] {
  const eitherForm = (target?: Dtype): Row<CountSpec>[] =>
    [true, false].map((full) => ({ shape: [1], full, target }));
  const pairs = { quick: eitherForm().slice(0, 1), default: eitherForm().slice(1) };
  const unreduced = (edit: (call: TestCall) => void): Topic<CountSpec> => ({
    with: { reduction: 'none' },
    edit,
  });
  const atLogRates = (...logRates: number[]) =>
    unreduced((call) => plantPairs(call, logRates, [0, 1, 2.5, 1000]));
  const table: CaseTable<CountSpec> = elementwiseTable({ build, chooseOptions, badTargets });
  return table
    .add('small counts', pairs, unreduced(plantCounts(SMALL_COUNTS)))
    .add(
      'large counts',
      { quick: eitherForm('int32'), default: [...eitherForm('float32'), ...eitherForm('int64')] },
      unreduced(plantCounts(LARGE_COUNTS)),
    )
    .add(
      'counts beyond 32 bits',
      { default: eitherForm('int64') },
      unreduced(plantCounts([2 ** 32, 2 ** 40])),
    )
    .add(
      'vast counts',
      { default: [{ shape: [1], full: true, target: 'float32' }] },
      {
        ...unreduced(plantCounts([1e20, 1e30, 1e37])),
        dtypes: ['float32', 'float64'],
      },
    )
    .add('tails', pairs, atLogRates(...bothSigns([0, 1e-3, 10, 20, 40, 80]), -200, -1e4))
    .add('infinite log rates', pairs, atLogRates(-Infinity, Infinity))
    .add('the rate overflows', pairs, atLogRates(89, 100, 710, 1e4)).cases;
}

export const poissonNllLoss = lossOp('poissonNllLoss', {
  dtypes: REAL_DTYPES,
  layout: 'elements',
  reference,
  cases,
  smallest: { input: floats([1, 2], [0.5, -1]), target: floats([1, 2], [3, 0]) },
  badValue: { operand: 'target', value: -1 },
  worksInPlace: true,
  takesBooleans: true,
  randomCall: withChoices(build, chooseOptions),
  tileCall: (spec, random) => build({ ...spec, weight: [spec.shape[1]!], full: true }, random),
});
