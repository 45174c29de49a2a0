import type { Operand } from '../api/operand.js';
import { LoglikError } from '../errors.js';
import { type Options, readOptions } from '../options.js';
import type { ModelName, SeriesOperand, StateSpace } from '../plans/index.js';
import type { Explain } from '../runtime/faults.js';
import type { OpCall } from '../runtime/op-call.js';
import type { Source } from '../runtime/source.js';
import { formatShape, sameShape, type Shape, sizeOf } from '../shape.js';
import { type Batched, broadcastBatches, itemsOver } from './batches.js';
import { MatrixBatch } from './matrix.js';
import { checkEmptyRows, sharedDtype, takeOption } from './operands.js';
import { POINT_DTYPES, type PointDtype } from './point-sets.js';

/**
 * x₀ ~ N(initialMean, initialCovariance); yₜ = observation · xₜ + noise; xₜ₊₁ = transition · xₜ + drift + noise.
 * Leading axes broadcast against `[..., steps]`, and those of the initial state against `[...]`.
 */
export interface StateSpaceModel<T = Operand> {
  /** `[..., m, m]`. */
  transition: T;
  /** `[..., m]`. Default 0. */
  drift?: T | null;
  /** `[..., m, m]`. Of each covariance, only the lower triangle is read. */
  processNoise: T;
  /** `[..., p, m]`. */
  observation: T;
  /** `[..., p, p]`. */
  observationNoise: T;
  /** `[..., m]`. */
  initialMean: T;
  /** `[..., m, m]`. */
  initialCovariance: T;
}

export type SeriesVariable = 'series' | ModelName;

/** The axes of one item of each operand. */
const ITEMS: Readonly<Record<SeriesVariable, readonly ('m' | 'p')[]>> = {
  series: ['p'],
  transition: ['m', 'm'],
  drift: ['m'],
  processNoise: ['m', 'm'],
  observation: ['p', 'm'],
  observationNoise: ['p', 'p'],
  initialMean: ['m'],
  initialCovariance: ['m', 'm'],
};
export const SERIES_VARIABLES = Object.keys(ITEMS) as SeriesVariable[];
export const MODEL_NAMES = SERIES_VARIABLES.slice(1) as ModelName[];

const MAX_SIZE = 64;
const ABSENT: SeriesOperand<never> = { memory: null, seriesStride: 0, stepStride: 0 };

const explainForecast: Explain = ({ index, value = 0 }) => {
  const cause =
    value < 0
      ? `at step ${-value} it is not finite, so the model holds NaN or an infinity, or overflows`
      : `at step ${value} it has no variance in some direction; add observationNoise, or check that no covariance is negative`;
  return `the forecast covariance of series ${index} of the batch is not positive definite: ${cause}, or pass onFailure: 'nan'`;
};

/** An operand whose item is all that one series has of it. */
export interface SeriesPart<M> {
  readonly batched: Batched<M>;
  /** Of its item at one step, or 0 if it is the same at every step. */
  readonly stepStride: number;
}

/** A call's checked series and model. */
export class StateSpaceCall<M> {
  readonly dtype: PointDtype;
  readonly batchShape: Shape;
  readonly steps: number;
  readonly states: number;
  readonly width: number;
  readonly parts: Readonly<Partial<Record<SeriesVariable, SeriesPart<M>>>>;
  readonly #call: OpCall<M>;
  readonly #failures: MatrixBatch<M>;
  readonly #memories: Partial<Record<SeriesVariable, M>> = {};

  /** Takes its inputs, so it comes before any output. */
  constructor(call: OpCall<M>, givenSeries: unknown, givenModel: unknown, options: Options) {
    const model = readOptions(call.op, givenModel, MODEL_NAMES, 'model');
    const series = call.take('series', givenSeries);
    const sources = [series];
    for (const name of MODEL_NAMES) {
      const source = takeOption(call, name, model[name]);
      if (source) sources.push(source);
      else if (name !== 'drift') call.refuse(`model must have ${name}, [${ITEMS[name].join(', ')}]`);
    }
    this.#call = call;
    this.dtype = sharedDtype(call, POINT_DTYPES, ...sources);
    if (series.shape.length < 2) {
      const remedy =
        series.shape.length === 1 ? `; for one number a step, give it the shape [${series.size}, 1]` : '';
      call.refuse(`series must be [..., steps, p], got ${formatShape(series.shape)}${remedy}`);
    }
    [this.steps, this.width] = series.shape.slice(-2) as [number, number];
    this.states = this.#readStates(sources[1]!);
    this.#checkSize(series, 'numbers a step', this.width);
    const parts = sources.map((source) => this.#partOf(source, series, sources[1]!));
    this.parts = Object.fromEntries(parts.map((part, i) => [sources[i]!.name, part]));
    this.batchShape = broadcastBatches(call, ...parts.map(({ batched }) => batched));
    checkEmptyRows(call, series, this.batchShape);
    this.#failures = new MatrixBatch(
      call,
      { name: 'series', shape: [...this.batchShape, 1, 1] },
      this.dtype,
      options,
    );
    for (const source of sources)
      this.#memories[source.name as SeriesVariable] = call.input(source, this.dtype);
  }

  /** Takes `info`, so it comes after every other output. The next kernel's faults are the call's. */
  plan(): StateSpace<M> {
    const { dtype, steps, states, width } = this;
    const info = this.#failures.info();
    const operands = {} as Record<SeriesVariable, SeriesOperand<M>>;
    for (const name of SERIES_VARIABLES) operands[name] = this.#operand(name);
    const { batch } = this.#failures;
    return {
      dtype,
      batch,
      steps,
      states,
      width,
      operands,
      info,
      fault: this.#failures.fault(explainForecast),
    };
  }

  #operand(name: SeriesVariable): SeriesOperand<M> {
    const part = this.parts[name];
    if (!part) return ABSENT;
    const { memory, batchStride } = itemsOver(
      this.#call,
      this.dtype,
      part.batched,
      this.#memories[name]!,
      this.batchShape,
    );
    return { memory, seriesStride: batchStride, stepStride: part.stepStride };
  }

  #readStates(transition: Source<M>): number {
    const { shape } = transition;
    if (shape.length < 2 || shape.at(-1) !== shape.at(-2))
      this.#call.refuse(`transition must be square matrices, [..., m, m], got ${formatShape(shape)}`);
    this.#checkSize(transition, 'states', shape.at(-1)!);
    return shape.at(-1)!;
  }

  #checkSize({ name, shape }: Source<M>, what: string, size: number): void {
    const found = `${name} ${formatShape(shape)} has ${size} ${what}`;
    if (size === 0) this.#call.refuse(`${found}; it must have at least one`);
    if (size > MAX_SIZE)
      throw new LoglikError('UNSUPPORTED', `${found}; the limit is ${MAX_SIZE}`, { op: this.#call.op });
  }

  #partOf(source: Source<M>, series: Source<M>, transition: Source<M>): SeriesPart<M> {
    const { name, shape } = source;
    const item = ITEMS[name as SeriesVariable].map((axis) => (axis === 'm' ? this.states : this.width));
    const refuse = (rule: string): never =>
      this.#call.refuse(
        `${name} must be ${rule} for series ${formatShape(series.shape)} and transition ${formatShape(transition.shape)}, got ${formatShape(shape)}`,
      );
    if (!sameShape(shape.slice(-item.length), item)) refuse(`[..., ${item.join(', ')}]`);
    if (name.startsWith('initial') || shape.length === item.length)
      return { batched: [source, item.length], stepStride: 0 };
    const steps = shape.at(-item.length - 1);
    if (steps !== 1 && steps !== this.steps)
      refuse(
        `[..., ${this.steps}, ${item.join(', ')}] to vary in time, or [..., 1, ${item.join(', ')}] not to,`,
      );
    return {
      batched: [source, item.length + 1],
      stepStride: steps !== 1 || source === series ? sizeOf(item) : 0,
    };
  }
}
