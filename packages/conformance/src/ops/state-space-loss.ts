import { CaseTable, withChoices, type Case } from '../cases/case.js';
import { addLossOptionCases, chooseLossOptions, lossCall, type LossSpec } from '../cases/loss.js';
import {
  SERIES_DTYPES,
  SMALLEST_SERIES,
  chooseSizes,
  addSeriesCases,
  chooseSeries,
  randomSeries,
  type SeriesSpec,
} from '../cases/series.js';
import { sizeOf } from '../host-array.js';
import type { Random } from '../random.js';
import {
  ITEM_RANKS,
  Series,
  filter,
  isCovariance,
  symmetricPart,
  type FilteredStep,
  type SeriesVariable,
} from '../reference/kalman.js';
import { Reducer } from '../reference/loss.js';
import { failures } from '../reference/matrix-batch.js';
import { Matrix } from '../reference/matrix.js';
import { estimate, type Estimate, type Outcome } from '../reference/outcome.js';
import { HALF_LOG_TWO_PI } from '../reference/scalars.js';
import { sum, sumOfMagnitudes } from '../reference/sum.js';
import { arrayAt, type TestCall } from '../test-call.js';
import { lossOp } from '../tested-op.js';

const VARIABLES = Object.keys(ITEM_RANKS) as SeriesVariable[];
const gradientName = (name: SeriesVariable): string =>
  name === 'series' ? 'grad' : `grad${name[0]!.toUpperCase()}${name.slice(1)}`;

/** Takes an operand's gradient at a step. Only the `rows` given can be other than 0. */
type Deliver = (name: SeriesVariable, step: number, gradient: Matrix, rows?: number[]) => void;

/** Reverse mode, a line of the filter at a time. */
function differentiate(steps: FilteredStep[], m: number, burnIn: number, deliver: Deliver): void {
  let [byMean, byCovariance] = [new Matrix(m, 1, false), new Matrix(m, m, false)];
  for (let step = steps.length - 1; step >= 0; step--) {
    const { before, after, transition, seen, observation, error, precision, gain, kept } = steps[step]!;
    deliver('drift', step, byMean);
    deliver('processNoise', step, byCovariance);
    deliver(
      'transition',
      step,
      byMean.times(after.mean.adjoint()).plus(byCovariance.times(transition).times(after.covariance), 2),
    );
    byMean = transition.adjoint().times(byMean);
    byCovariance = transition.adjoint().times(byCovariance).times(transition);

    const counts = Number(step >= burnIn);
    const [weighted, throughGain] = [precision.times(error), gain.adjoint().times(byMean)];
    const byError = throughGain.plus(weighted, counts);
    const ofTerm = precision.plus(weighted.times(weighted.adjoint()), -1).scaled(counts / 2);
    const byForecast = ofTerm.plus(symmetricPart(throughGain.times(weighted.adjoint())), -1);
    const byCross = byMean.times(weighted.adjoint());
    deliver('series', step, byError, seen);
    deliver('observationNoise', step, byForecast.plus(gain.adjoint().times(byCovariance).times(gain)), seen);
    const byObservation = gain
      .adjoint()
      .scaled(counts)
      .plus(byCross.plus(byCovariance.times(gain), -2).adjoint().times(after.covariance))
      .plus(byError.times(before.mean.plus(gain.times(error)).adjoint()), -1);
    deliver('observation', step, byObservation, seen);
    byCovariance = symmetricPart(
      kept
        .adjoint()
        .times(byCovariance)
        .times(kept)
        .plus(byCross.plus(observation.adjoint().times(byForecast)).times(observation)),
    );
    byMean = byMean.plus(observation.adjoint().times(byError), -1);
  }
  deliver('initialMean', 0, byMean);
  deliver('initialCovariance', 0, byCovariance);
}

function reference(call: TestCall): Outcome {
  const series = new Series(call);
  const { burnIn = 0, full, wrt = VARIABLES } = call.options;
  const { dtype } = arrayAt(call, 0);
  const terms = estimate(series.batch, dtype);
  const reducer = new Reducer(call, terms.data.length);
  const gradients = new Map<SeriesVariable, Estimate>();
  for (const name of VARIABLES) {
    const operand = series.operands[name];
    if (operand && wrt.includes(name))
      gradients.set(name, { ...estimate(operand.shape, dtype), hermitian: isCovariance(name) });
  }

  function spoil(index: number): void {
    terms.data[index] = NaN;
    for (const [name, { shape, data }] of gradients) {
      const size = sizeOf(shape.slice(-ITEM_RANKS[name]));
      for (let step = 0; step < series.steps; step++) {
        const start = series.itemOf(name, index, step) * size;
        data.fill(NaN, start, start + size);
      }
    }
  }

  function evaluate(index: number): number {
    const filtered = filter(series, index);
    if (typeof filtered === 'number') return (spoil(index), filtered);
    const parts = filtered.steps
      .slice(burnIn)
      .flatMap(({ error, precision, logDeterminant, seen }) => [
        logDeterminant / 2,
        error.adjoint().times(precision).times(error).re[0]! / 2,
        full ? seen.length * HALF_LOG_TWO_PI : 0,
      ]);
    terms.data[index] = sum(Float64Array.from(parts));
    terms.scale[index] = sumOfMagnitudes(Float64Array.from(parts)) + (parts.length / 3) * series.width;
    if (reducer.isEmpty) return 0;

    const scale = reducer.gradientScale(index);
    differentiate(filtered.steps, series.states, burnIn, (name, step, gradient, rows) => {
      const result = gradients.get(name);
      if (!result) return;
      const [height, width = 1] = result.shape.slice(-ITEM_RANKS[name]) as [number, number?];
      const start = series.itemOf(name, index, step) * height * width;
      // The cases' models and data are near 1, and so are the terms that cancel in a gradient.
      const magnitude = Math.abs(scale) * (1 + gradient.largestPart());
      gradient.re.forEach((value, at) => {
        const [i, j] = [Math.floor(at / gradient.columns), at % gradient.columns];
        const to = start + (rows?.[i] ?? i) * width + (name === 'observationNoise' ? rows![j]! : j);
        result.data[to]! += scale * value;
        result.scale[to]! += magnitude;
      });
    });
    return 0;
  }

  const places = Array.from(terms.data, (_, index) => evaluate(index));
  const results = Object.fromEntries(
    VARIABLES.map((name) => [gradientName(name), gradients.get(name) ?? null]),
  );
  const loss = reducer.loss(
    terms,
    places.some((place) => place !== 0),
  );
  return { results: { loss, ...results }, ...failures(series.batch, places, call.options) };
}

interface StateSpaceSpec extends SeriesSpec, LossSpec {
  burnIn?: number;
  full?: boolean;
  wrt?: SeriesVariable[];
}

function build(spec: StateSpaceSpec, random: Random): TestCall {
  const { burnIn, full, wrt, onFailure, info } = spec;
  const operands = randomSeries(spec, random);
  const { batch } = new Series({ operands, options: {} });
  return { ...lossCall(spec, random, batch, operands, { burnIn, full, wrt, onFailure }), info };
}

function chooseOptions(choose: Random, spec: StateSpaceSpec): Partial<StateSpaceSpec> {
  return {
    ...chooseLossOptions(choose, spec),
    ...chooseSeries(choose),
    delivery: choose.pick([undefined, undefined, 'fresh', 'host']),
    burnIn: choose.pick([undefined, 2]),
    full: choose.pick([undefined, true]),
  };
}

function cases(): Case[] {
  const table = new CaseTable(SERIES_DTYPES, build);
  const shape = [3, 5, 2];
  addLossOptionCases(table, { shape }, { shape: [0, 5, 2] });
  return addSeriesCases(table, chooseOptions)
    .add('some gradients', {
      quick: [{ shape, wrt: ['processNoise', 'observationNoise'] }],
      default: [[], ...VARIABLES.map((name) => [name])].map((wrt) => ({ shape, wrt, drift: true })),
    })
    .add('burn-in past the end', { default: [{ shape, burnIn: 9, full: true }] })
    .add('one varying model for many series', {
      default: [{ shape: [90, 50, 1], by: 'step', reduction: 'none', gradOutput: 'float32' }],
    })
    .add(
      'failure',
      {
        default: [
          { shape, normalizer: 0, emptyMean: 'zero' },
          { shape, reduction: 'none' },
        ],
      },
      {
        with: { by: 'series', onFailure: 'nan' },
        edit: (call) => new Series(call).operands.processNoise!.data.fill(NaN, -1),
      },
    ).cases;
}

export const stateSpaceLoss = lossOp('stateSpaceLoss', {
  gradients: VARIABLES.map(gradientName),
  dtypes: SERIES_DTYPES,
  layout: 'series',
  reference,
  cases,
  ...SMALLEST_SERIES,
  randomCall: withChoices(build, chooseSizes, chooseOptions),
  tileCall: (spec, random) => build({ ...spec, by: 'series', drift: true }, random),
});
