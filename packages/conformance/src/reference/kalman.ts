// The Kalman filter as textbooks give it, on the rows that are observed.
import { sizeOf, type HostArray, type Shape } from '../host-array.js';
import type { Model, ModelName, TestCall } from '../test-call.js';
import { Matrix, factorize, invert } from './matrix.js';

export type SeriesVariable = 'series' | ModelName;

/** The axes of one item of each operand. */
export const ITEM_RANKS: Readonly<Record<SeriesVariable, number>> = {
  series: 1,
  transition: 2,
  drift: 1,
  processNoise: 2,
  observation: 2,
  observationNoise: 2,
  initialMean: 1,
  initialCovariance: 2,
};

export const isCovariance = (name: string): boolean => /Noise|ovariance/.test(name);

function matrixOf(rows: number, columns: number, cell: (i: number, j: number) => number): Matrix {
  const matrix = new Matrix(rows, columns, false);
  for (let at = 0; at < rows * columns; at++) matrix.re[at] = cell(Math.floor(at / columns), at % columns);
  return matrix;
}

export const symmetricPart = (matrix: Matrix): Matrix => matrix.plus(matrix.adjoint()).scaled(0.5);

/** A call's operands, with the place of each series' item at each step. */
export class Series {
  readonly operands: Partial<Record<SeriesVariable, HostArray>>;
  readonly batch: Shape;
  readonly steps: number;
  readonly states: number;
  readonly width: number;

  constructor({ operands }: TestCall) {
    const [series, model] = operands as [HostArray, Model];
    this.operands = { series, ...model };
    [this.steps, this.width] = series.shape.slice(-2) as [number, number];
    this.states = model.transition.shape.at(-1)!;
    const batches = (Object.keys(this.operands) as SeriesVariable[]).map((name) =>
      this.#leading(name).slice(0, -1),
    );
    const rank = Math.max(...batches.map(({ length }) => length));
    this.batch = Array.from(
      { length: rank },
      (_, axis) => batches.map((each) => each.at(axis - rank) ?? 1).find((size) => size !== 1) ?? 1,
    );
  }

  /** Its batch axes, and one for the steps. */
  #leading(name: SeriesVariable): Shape {
    const leading = this.operands[name]!.shape.slice(0, -ITEM_RANKS[name]);
    return name.startsWith('initial') || leading.length === 0 ? [...leading, 1] : leading;
  }

  itemOf(name: SeriesVariable, index: number, step: number): number {
    const leading = this.#leading(name);
    const whole = [...this.batch, Math.max(this.steps, 1)];
    let [rest, item] = [index * whole.at(-1)! + step, 0];
    for (let back = 1; back <= leading.length; back++) {
      item +=
        ((rest % whole.at(-back)!) % leading.at(-back)!) * sizeOf(leading.slice(leading.length - back + 1));
      rest = Math.floor(rest / whole.at(-back)!);
    }
    return item;
  }

  /** A vector is a column. */
  read(name: SeriesVariable, index: number, step: number): Matrix {
    const array = this.operands[name];
    if (!array) return new Matrix(this.states, 1, false);
    const [rows, columns = 1] = array.shape.slice(-ITEM_RANKS[name]) as [number, number?];
    const start = this.itemOf(name, index, step) * rows * columns;
    return matrixOf(
      rows,
      columns,
      (i, j) => array.data[start + (isCovariance(name) && j > i ? j * columns + i : i * columns + j)]!,
    );
  }
}

export interface Gaussian {
  mean: Matrix;
  covariance: Matrix;
}

export interface FilteredStep {
  before: Gaussian;
  after: Gaussian;
  transition: Matrix;
  /** The places of the observed numbers. The next five have a row for each. */
  seen: number[];
  observation: Matrix;
  error: Matrix;
  precision: Matrix;
  gain: Matrix;
  /** I - gain · observation. */
  kept: Matrix;
  logDeterminant: number;
}

/** Gives the 1-based step of a failure instead. */
export function filter(series: Series, index: number): { steps: FilteredStep[]; next: Gaussian } | number {
  const m = series.states;
  let before = {
    mean: series.read('initialMean', index, 0),
    covariance: series.read('initialCovariance', index, 0),
  };
  const steps: FilteredStep[] = [];
  for (let step = 0; step < series.steps; step++) {
    const read = (name: SeriesVariable): Matrix => series.read(name, index, step);
    const [y, whole, wholeNoise, transition] = [
      read('series'),
      read('observation'),
      read('observationNoise'),
      read('transition'),
    ];
    const seen = [...y.re.keys()].filter((i) => !Number.isNaN(y.re[i]));
    const observation = matrixOf(seen.length, m, (i, j) => whole.re[seen[i]! * m + j]!);
    const noise = matrixOf(seen.length, seen.length, (i, j) => wholeNoise.re[seen[i]! * y.rows + seen[j]!]!);
    const error = matrixOf(seen.length, 1, (i) => y.re[seen[i]!]!).plus(observation.times(before.mean), -1);
    const cross = before.covariance.times(observation.adjoint());
    const factor = factorize(observation.times(cross).plus(noise));
    if (typeof factor === 'number') return step + 1;
    const precision = invert(factor);
    const gain = cross.times(precision);
    const kept = Matrix.identity(m, false).plus(gain.times(observation), -1);
    const after = {
      mean: before.mean.plus(gain.times(error)),
      covariance: symmetricPart(
        kept.times(before.covariance).times(kept.adjoint()).plus(gain.times(noise).times(gain.adjoint())),
      ),
    };
    const logDeterminant = seen.reduce(
      (total, _, i) => total + 2 * Math.log(factor.re[i * (seen.length + 1)]!),
      0,
    );
    steps.push({
      before,
      after,
      transition,
      seen,
      observation,
      error,
      precision,
      gain,
      kept,
      logDeterminant,
    });
    before = {
      mean: transition.times(after.mean).plus(read('drift')),
      covariance: symmetricPart(
        transition.times(after.covariance).times(transition.adjoint()).plus(read('processNoise')),
      ),
    };
  }
  return { steps, next: before };
}
