import { describe, invalidArgument } from '@loglik/core/backend';
import { type Data, isList, readNumbers } from '../data/numbers.js';
import { asColumn, readColumn } from '../data/table.js';
import { counted, invalidData } from '../fit/errors.js';
import { type FitOptions, readFitOptions, readLimits } from '../fit/options.js';
import { Pace } from '../fit/pace.js';
import { explain, lbfgs, type Minimum, runSearch, type SearchSettings } from './lbfgs.js';
import type { Bounds, Evaluation, Point, Search } from './line-search.js';

export interface ObjectiveResult {
  /** NaN or an infinity marks a place that the search must step back from. */
  value: number;
  gradient: ArrayLike<number>;
}

export type Objective = (x: Float64Array) => ObjectiveResult | PromiseLike<ObjectiveResult>;

export interface MinimizeOptions extends FitOptions {
  /** A number for all, or one for each coordinate, where `null` or `-Infinity` is no bound. */
  lower?: Data;
  /** Likewise. */
  upper?: Data;
}

export interface MinimizeResult {
  x: Float64Array;
  value: number;
  /** If it is `false`, `warnings` says why. */
  converged: boolean;
  iterations: number;
  warnings: string[];
}

const OP = 'minimize';
/** A coordinate has been attended to once its slope has fallen by this much. */
const SETTLED_SLOPE = 1e-3;

async function readBound(name: string, given: unknown, n: number, none: number): Promise<Float64Array> {
  const numbers = await readNumbers(OP, name, given ?? none);
  const values = asColumn(OP, name, numbers).map((value) => (Number.isNaN(value) ? none : value));
  if (numbers.shape.length === 0) return new Float64Array(n).fill(values[0]!);
  if (values.length === n) return values;
  throw invalidArgument(OP, `${name} has ${counted(values.length, 'value')}, and start has ${n}`);
}

function checked(result: unknown, n: number): Evaluation {
  const { value, gradient } = (result ?? {}) as Partial<Record<keyof ObjectiveResult, unknown>>;
  if (typeof value !== 'number') {
    const found =
      typeof result === 'object' && result ? `a value that is ${describe(value)}` : describe(result);
    throw invalidArgument(OP, `objective must give { value, gradient } with a number as value, got ${found}`);
  }
  if (!Number.isFinite(value)) return { value, gradient: new Float64Array(n) };
  if (!isList(gradient) || gradient.length !== n) {
    const found = isList(gradient) ? gradient.length : describe(gradient);
    throw invalidArgument(OP, `objective must give a gradient of ${counted(n, 'number')}, got ${found}`);
  }
  return { value, gradient: new Float64Array(gradient as ArrayLike<number>) };
}

/**
 * Where coordinates have very different scales, a search settles the stiff ones and sees nothing left to gain. So
 * those whose slope never fell are then searched alone, and if that helps, everything is searched again.
 */
function* settleAll(
  start: Float64Array,
  bounds: Bounds,
  settings: SearchSettings,
  steepest: Float64Array,
): Search<Minimum> {
  let best = yield* lbfgs(start, { ...settings, bounds });
  let { iterations } = best;
  function* search(from: Point, within: Bounds): Search<Minimum> {
    const maxIterations = settings.maxIterations - iterations;
    const found = yield* lbfgs(from.x, { ...settings, maxIterations, bounds: within });
    iterations += found.iterations;
    return found;
  }
  while (best.outcome === 'converged') {
    const { x, gradient } = best;
    const isSettled = (i: number): boolean => Math.abs(gradient[i]!) <= SETTLED_SLOPE * steepest[i]!;
    if (x.every((_, i) => isSettled(i))) break;
    const pinned = (bound: Float64Array): Float64Array =>
      bound.map((edge, i) => (isSettled(i) ? x[i]! : edge));
    const found: Minimum = yield* search(best, { lower: pinned(bounds.lower), upper: pinned(bounds.upper) });
    if (found.outcome === 'out of iterations') return { ...found, iterations };
    if (!(found.value < best.value - settings.noise(best.value))) break;
    const again: Minimum = yield* search(found, bounds);
    // With nothing left to gain, a fresh search has no curvature to judge that by.
    best =
      again.outcome === 'stalled' && found.outcome === 'converged'
        ? { ...again, outcome: 'converged' }
        : again;
  }
  return { ...best, iterations };
}

/** L-BFGS with bounds. A start outside them is moved onto them. */
export async function minimize(
  objective: Objective,
  start: Data,
  options?: MinimizeOptions,
): Promise<MinimizeResult> {
  if (typeof objective !== 'function')
    throw invalidArgument(
      OP,
      `objective must be a function, got ${describe(objective)}; minimize takes no backend`,
    );
  const fields = readFitOptions(OP, options, ['lower', 'upper']);
  const { maxIterations, tolerance } = readLimits(OP, fields, { maxIterations: 1000, tolerance: 1e-14 });
  const pace = new Pace(fields);
  const given = await readColumn(OP, 'start', start);
  const n = given.length;
  const lower = await readBound('lower', fields.lower, n, -Infinity);
  const upper = await readBound('upper', fields.upper, n, Infinity);
  const origin = given.map((value, i) => Math.min(Math.max(value, lower[i]!), upper[i]!));
  const empty = origin.findIndex((value, i) => lower[i]! > upper[i]! || !Number.isFinite(value));
  if (empty >= 0)
    throw invalidArgument(
      OP,
      `no number is between lower[${empty}], ${lower[empty]}, and upper[${empty}], ${upper[empty]}`,
    );

  let startValue: number | undefined;
  let rounding = Number.EPSILON;
  const steepest = new Float64Array(n);
  async function evaluate(x: Float64Array): Promise<Evaluation> {
    const result = await objective(x.slice());
    const found = checked(result, n);
    if (result.gradient instanceof Float32Array) rounding = 2 ** -23;
    startValue ??= found.value;
    if (found.value <= startValue)
      for (let i = 0; i < n; i++) steepest[i] = Math.max(steepest[i]!, Math.abs(found.gradient[i]!) || 0);
    return found;
  }
  const settings: SearchSettings = {
    maxIterations,
    noise: (value) => 16 * rounding * Math.abs(value),
    negligible({ x, value }, step) {
      const precision = Math.max(tolerance, rounding ** 2);
      const stays = (change: number, i: number): boolean =>
        Math.abs(change) <=
        Math.max(100 * precision * Math.abs(x[i]! - origin[i]!), 2 * rounding * Math.abs(x[i]!));
      // Neither a constant added to the value, nor a start far away, may loosen it.
      return step.every(stays) ? Infinity : precision * Math.min(Math.abs(value), startValue! - value);
    },
    onIteration: (value) => pace.report(value),
  };
  const found = await runSearch(settleAll(origin, { lower, upper }, settings, steepest), evaluate, pace);
  if (found.outcome === 'bad start')
    throw invalidData(
      OP,
      `objective must give a finite value and gradient at start, got the value ${found.value}`,
    );
  const { x, value, outcome, iterations } = found;
  const advice =
    outcome === 'stalled'
      ? ['Check that the gradient is that of the value, and that there is a minimum.']
      : [];
  return {
    x,
    value,
    converged: outcome === 'converged',
    iterations,
    warnings: [...explain(found), ...advice],
  };
}
