import type { Dtype } from '@loglik/core';
import { floats, generate, type HostArray, type Shape } from '../host-array.js';
import type { Random } from '../random.js';
import { ITEM_RANKS, isCovariance } from '../reference/kalman.js';
import { arrayAt, type Model, type ModelName, type TestCall } from '../test-call.js';
import type { CaseTable, Row, Spec } from './case.js';

export const SERIES_DTYPES: readonly Dtype[] = ['float32', 'float64'];

/** `shape` is that of the series. */
export interface SeriesSpec extends Spec {
  /** Default 2. */
  states?: number;
  /** What the model's operands differ by. `mixed` draws that for each, and `models` gives one series several. */
  by?: 'series' | 'step' | 'both' | 'mixed' | 'models';
  /** `seasonal` has a sparse transition. `arma` has singular process noise too, and no observation noise. */
  kind?: 'seasonal' | 'arma';
  drift?: boolean;
  /** The share of the numbers that are NaN. */
  missing?: number;
  onFailure?: 'throw' | 'nan';
  info?: boolean;
}

function leadingAxes({ shape, by }: SeriesSpec, name: ModelName, random: Random): Shape {
  const [batch, steps] = [shape.slice(0, -2), shape.at(-2)!];
  const mixed = [...batch, steps].map((size) => random.pick([size, 1])).slice(random.below(2));
  const axes = {
    none: [],
    series: [...batch, 1],
    step: [steps],
    both: [...batch, steps],
    mixed,
    models: [3, ...batch, 1],
  }[by ?? 'none'];
  return name.startsWith('initial') ? axes.slice(0, -1) : axes;
}

export function randomSeries(spec: SeriesSpec, random: Random): [HostArray, Model] {
  const { shape, dtype, states: m = 2, kind, missing = 0 } = spec;
  const p = shape.at(-1)!;
  const draw = (spread: number): number => random.uniform(-spread, spread);
  function operand(
    name: ModelName,
    rows: number,
    columns: number,
    cell: (i: number, j: number) => number,
  ): HostArray {
    const item = ITEM_RANKS[name] === 1 ? [columns] : [rows, columns];
    return generate([...leadingAxes(spec, name, random), ...item], dtype, (at) => {
      const [i, j] = [Math.floor(at / columns) % rows, at % columns];
      // The upper triangle must not be read.
      return isCovariance(name) && j > i ? NaN : cell(i, j);
    });
  }
  const covariance = (name: ModelName, n: number): HostArray =>
    operand(name, n, n, (i, j) => (i === j ? random.uniform(0.6, 1.2) : draw(0.5 / n)));
  const model: Model = {
    transition: operand('transition', m, m, (i, j) =>
      kind ? (j === 0 ? draw(0.8 / m) : Number(j === i + 1)) : (i === j ? 0.5 : 0) + draw(0.4 / Math.sqrt(m)),
    ),
    processNoise:
      kind === 'arma'
        ? operand('processNoise', m, m, (i, j) => (-0.5) ** (i + j))
        : covariance('processNoise', m),
    observation: operand('observation', p, m, (i, j) => (kind ? Number(i === j) : draw(1.5 / Math.sqrt(m)))),
    observationNoise:
      kind === 'arma' ? operand('observationNoise', p, p, () => 0) : covariance('observationNoise', p),
    initialMean: operand('initialMean', 1, m, () => draw(1)),
    initialCovariance: covariance('initialCovariance', m),
    ...(spec.drift ? { drift: operand('drift', 1, m, () => draw(0.5)) } : {}),
  };
  return [generate(shape, dtype, () => (random.uniform() < missing ? NaN : draw(2))), model];
}

export function chooseSeries(choose: Random): Partial<SeriesSpec> {
  return {
    by: choose.pick([undefined, undefined, 'series', 'series', 'step', 'both', 'mixed']),
    drift: choose.pick([undefined, true]),
    missing: choose.pick([undefined, 0.25]),
    info: choose.pick([undefined, true]),
  };
}

export function chooseSizes(choose: Random, { shape }: Spec): Pick<SeriesSpec, 'shape' | 'states'> {
  return { shape: [...shape.slice(-2), 1 + choose.below(3)], states: 1 + choose.below(6) };
}

export const SMALLEST_SERIES = {
  smallest: { series: floats([3, 1], [0.5, -1, 2]) },
  smallestModel: {
    transition: floats([1, 1], [0.5]),
    drift: floats([1], [0.25]),
    processNoise: floats([1, 1], [1]),
    observation: floats([1, 1], [1]),
    observationNoise: floats([1, 1], [0.5]),
    initialMean: floats([1], [0]),
    initialCovariance: floats([1, 1], [2]),
  },
  badValue: { operand: 'processNoise', value: -100, blames: 'forecast covariance' },
};

const modelOf = (call: TestCall): Model => call.operands[1] as Model;

/** The middle series' observation noise is negative at its last step but one. */
function plantFailure(call: TestCall, { shape }: Spec): void {
  const [batch, steps, p] = shape as [number, number, number];
  modelOf(call).observationNoise.data[(((batch >> 1) + 1) * steps - 1) * p * p - 1] = -1000;
}

/** What belongs to a missing number may hold anything. */
function spoilWhatIsMissing(call: TestCall): void {
  const { observation, observationNoise } = modelOf(call);
  const [p, m] = observation.shape.slice(-2) as [number, number];
  arrayAt(call, 0).data.forEach((value, at) => {
    if (!Number.isNaN(value)) return;
    observation.data.fill(NaN, at * m, (at + 1) * m);
    observationNoise.data[at * p + (at % p)] = NaN;
  });
}

/** The cases that the loss, the filter and the smoother share. */
export function addSeriesCases<S extends SeriesSpec>(
  table: CaseTable<S>,
  choose: (choose: Random, spec: S) => Partial<S>,
  { usesWhatIsMissing = false } = {},
): CaseTable<S> {
  const sized = (states: number, ...list: Shape[]): Row<S>[] =>
    list.map((shape) => ({ shape, states }) as Row<S>);
  const each = (row: Row<SeriesSpec>, ...settings: Partial<SeriesSpec>[]): Row<S>[] =>
    settings.map((setting) => ({ ...row, ...setting }) as Row<S>);
  const given = (settings: Partial<SeriesSpec>): { with: Partial<S> } => ({ with: settings as Partial<S> });
  const regimes = {
    quick: sized(2, [5, 6, 1]),
    default: [...sized(3, [37, 9, 2]), ...sized(6, [3, 7, 3], [19, 3, 3])],
  };
  table
    .add('models', {
      quick: each(
        { shape: [2, 3, 2], drift: true },
        { by: 'series' },
        { by: 'step' },
        { by: 'both', missing: 0.3 },
      ),
      default: each(
        { shape: [2, 3, 4, 1] },
        { by: 'mixed' },
        { by: 'mixed', drift: true },
        { by: 'mixed', states: 5 },
        { by: 'models' },
      ),
    })
    .add(
      'sweep',
      {
        quick: [
          ...sized(1, [1, 1], [9, 1]),
          ...sized(4, [11, 5, 2]),
          ...sized(3, [4, 3]),
          ...sized(13, [2, 30, 1]),
          ...sized(5, [13, 4, 2]),
        ],
        default: [
          ...[1, 2, 3, 4].flatMap((m) => sized(m, [7, 1], [70, 6, 1], [9, 6, 2])),
          ...[5, 8, 9, 16, 17, 33].flatMap((m) => sized(m, [3, 10, 2])),
          ...[7, 14].flatMap((m) => sized(m, [37, 3, 1])),
          ...sized(2, [3000, 1], [3, 6, 33]),
          ...sized(64, [4, 64]),
        ],
        full: [...sized(2, [50_000, 1], [5003, 7, 2]), ...sized(27, [2, 500, 1]), ...sized(64, [3, 9, 5])],
      },
      { with: choose },
    )
    .add('sparse', {
      quick: each({ shape: [20, 1], states: 12 }, { kind: 'seasonal' }),
      default: [...[2, 4, 9, 14].flatMap((m) => sized(m, [3, 40, 1])), ...sized(9, [25, 12, 1])].flatMap(
        (row) => each({ ...row, missing: 0.1 }, { kind: 'arma', by: 'series' }, { kind: 'seasonal' }),
      ),
    })
    .add('empty', { default: sized(2, [0, 1], [3, 0, 2], [0, 4, 1]) }, given({ by: 'step' }))
    .add('nothing observed', { default: sized(3, [2, 5, 2]) }, given({ missing: 1 }))
    .add(
      'vague start',
      { quick: sized(1, [2, 15, 1]) },
      { edit: (call) => modelOf(call).initialCovariance.data.fill(1e7) },
    )
    .add('failure', regimes, { ...given({ by: 'both' }), edit: plantFailure })
    .add('failure', regimes, { ...given({ by: 'both', onFailure: 'nan', info: true }), edit: plantFailure });
  if (usesWhatIsMissing) return table;
  return table.add('spoiled where missing', regimes, {
    ...given({ by: 'both', missing: 0.3 }),
    edit: spoilWhatIsMissing,
  });
}
