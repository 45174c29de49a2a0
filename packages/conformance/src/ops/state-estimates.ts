// What kalmanFilter and kalmanSmoother share.
import { CaseTable, defined, withChoices } from '../cases/case.js';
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
import { Series, filter, isCovariance, type FilteredStep, type Gaussian } from '../reference/kalman.js';
import { failures } from '../reference/matrix-batch.js';
import type { Matrix } from '../reference/matrix.js';
import { estimate, type Outcome } from '../reference/outcome.js';
import { arrayAt, type Delivery, type TestCall } from '../test-call.js';
import { plainOp, type TestedOp } from '../tested-op.js';

/** One series' items of each result, in order. */
export type Estimator = (
  series: Series,
  index: number,
  steps: FilteredStep[],
  next: Gaussian,
) => Record<string, Matrix[]>;

function referenceOf(names: string[], estimator: Estimator): (call: TestCall) => Outcome {
  return (call) => {
    const series = new Series(call);
    const { batch, steps, states, width } = series;
    const results = names.map((name) => {
      const n = name.startsWith('forecast') ? width : states;
      const shape = [
        ...batch,
        ...(name.startsWith('next') ? [] : [steps]),
        n,
        ...(isCovariance(name) ? [n] : []),
      ];
      return { ...estimate(shape, arrayAt(call, 0).dtype), hermitian: isCovariance(name) };
    });
    const places = Array.from({ length: sizeOf(batch) }, (_, index) => {
      const outcome = filter(series, index);
      const items =
        typeof outcome === 'number' ? null : estimator(series, index, outcome.steps, outcome.next);
      results.forEach(({ data, scale }, i) => {
        const size = data.length / sizeOf(batch);
        if (!items) return void data.fill(NaN, index * size, (index + 1) * size);
        items[names[i]!]!.forEach((item, step) => {
          const start = index * size + step * item.re.length;
          data.set(item.re, start);
          // The cases' models and data are near 1.
          scale.fill(1 + item.largestPart(), start, start + item.re.length);
        });
      });
      return typeof outcome === 'number' ? outcome : 0;
    });
    return {
      results: Object.fromEntries(names.map((name, i) => [name, results[i]!])),
      ...failures(batch, places, call.options),
    };
  };
}

interface KalmanSpec extends SeriesSpec {
  delivery?: Delivery;
}

function build(spec: KalmanSpec, random: Random): TestCall {
  const { onFailure, info, delivery } = spec;
  return { operands: randomSeries(spec, random), options: defined({ onFailure }), info, delivery };
}

const chooseOptions = (choose: Random): Partial<KalmanSpec> => ({
  ...chooseSeries(choose),
  delivery: choose.pick([undefined, undefined, 'fresh', 'host']),
});

export function kalmanOp<const Name extends 'kalmanFilter' | 'kalmanSmoother'>(
  name: Name,
  results: string[],
  estimator: Estimator,
): TestedOp<Name> {
  return plainOp(name, {
    results,
    dtypes: SERIES_DTYPES,
    layout: 'series',
    reference: referenceOf(results, estimator),
    cases: () =>
      addSeriesCases(new CaseTable(SERIES_DTYPES, build), chooseOptions, {
        usesWhatIsMissing: name === 'kalmanFilter',
      }).cases,
    ...SMALLEST_SERIES,
    randomCall: withChoices(build, chooseSizes, chooseOptions),
    tileCall: (spec, random) => build({ ...spec, by: 'series' }, random),
  });
}
