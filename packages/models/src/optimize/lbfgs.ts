import type { Pace } from '../fit/pace.js';
import { dot, largestMagnitude } from '../math/dense.js';
import { Curvature } from './curvature.js';
import {
  type Bounds,
  type Evaluation,
  isUsable,
  lineSearch,
  type Point,
  type Search,
} from './line-search.js';

export interface SearchSettings {
  readonly maxIterations: number;
  readonly bounds?: Bounds;
  /** The most that one step may change a coordinate. */
  readonly longestStep?: number;
  /** A guess at the second derivative, for the first step. Without it that step has length 1. */
  readonly curvature?: number;
  /** How far rounding may move a value. */
  noise(value: number): number;
  /** A decrease that is not worth another step from `at`. `step` is the one that would be taken. */
  negligible(at: Point, step: Float64Array): number;
  onIteration?(value: number): void;
}

export type Outcome = 'converged' | 'out of iterations' | 'stalled' | 'bad start';

export interface Minimum extends Point {
  readonly outcome: Outcome;
  readonly iterations: number;
}

const SMALL_PROBLEM = 30;
/** A model of the curvature can promise too little, so the last step must have gained little too. */
const LAST_GAIN_ALLOWANCE = 100;

export function explain({ outcome, iterations }: Pick<Minimum, 'outcome' | 'iterations'>): string[] {
  if (outcome === 'converged') return [];
  const reason = {
    'out of iterations': `it was still improving after ${iterations} iterations; raise maxIterations`,
    stalled: 'no step improves it, although its gradient is not zero',
    'bad start': 'its value at the start is not a finite number',
  }[outcome];
  return [`The fit did not converge: ${reason}.`];
}

function difference(a: Float64Array, b: Float64Array): Float64Array {
  const out = new Float64Array(a.length);
  for (let i = 0; i < a.length; i++) out[i] = a[i]! - b[i]!;
  return out;
}

/** Zeroes, and lists, the coordinates that would leave through the bound that they are on. */
function holdAtBounds(x: Float64Array, direction: Float64Array, bounds: Bounds | undefined): number[] {
  const held: number[] = [];
  for (let i = 0; bounds && i < x.length; i++) {
    if (direction[i] === 0 || x[i] !== (direction[i]! < 0 ? bounds.lower : bounds.upper)[i]) continue;
    direction[i] = 0;
    held.push(i);
  }
  return held;
}

/** Projected L-BFGS. `start` is within the bounds. */
export function* lbfgs(start: Float64Array, settings: SearchSettings): Search<Minimum> {
  const { bounds, longestStep = Infinity } = settings;
  const n = start.length;
  const memory = new Curvature(n <= SMALL_PROBLEM ? 10 + 2 * n : 10);
  const first = yield start;
  let at: Point = { x: start, value: first.value, gradient: first.gradient };
  let iterations = 0;
  let lastGain = Infinity;
  const finish = (outcome: Outcome): Minimum => ({
    x: at.x,
    value: at.value,
    gradient: at.gradient,
    outcome,
    iterations,
  });
  if (!isUsable(at)) return finish('bad start');

  for (;;) {
    const direction = new Float64Array(n);
    for (let i = 0; i < n; i++) direction[i] = -at.gradient[i]!;
    const held = holdAtBounds(at.x, direction, bounds);
    const steepest = largestMagnitude(direction);
    if (steepest === 0) return finish('converged');
    const isInformed = memory.apply(direction, held);
    if (isInformed) holdAtBounds(at.x, direction, bounds);
    else for (let i = 0; i < n; i++) direction[i]! /= settings.curvature ?? steepest;

    const slope = dot(at.gradient, direction);
    const [promised, negligible] = [-slope / 2, settings.negligible(at, direction)];
    const noise = settings.noise(at.value);
    if (isInformed && promised <= negligible && lastGain <= Math.max(LAST_GAIN_ALLOWANCE * negligible, noise))
      return finish('converged');
    if (iterations === settings.maxIterations) return finish('out of iterations');

    const longest = longestStep / largestMagnitude(direction);
    const next: Point | null =
      slope < 0 ? yield* lineSearch(at, direction, slope, longest, noise, bounds) : null;
    if (!next) {
      if ((isInformed || settings.curvature) && promised <= Math.max(negligible, noise))
        return finish('converged');
      if (!isInformed) return finish('stalled');
      memory.forget();
      continue;
    }
    memory.learn(difference(next.x, at.x), difference(next.gradient, at.gradient));
    lastGain = at.value - next.value;
    at = next;
    iterations++;
    settings.onIteration?.(at.value);
  }
}

/** Runs one search to its end. */
export async function runSearch<Result>(
  search: Search<Result>,
  evaluate: (x: Float64Array) => Promise<Evaluation>,
  pace: Pace,
): Promise<Result> {
  let state = search.next();
  while (!state.done) {
    await pace.breathe();
    state = search.next(await evaluate(state.value));
  }
  return state.value;
}
