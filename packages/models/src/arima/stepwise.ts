import type { Asking } from '../series/questions.js';
import { MOST_STATES } from '../series/system.js';
import { armaStatesOf, coefficientCount, degreesOf, type Orders } from './order.js';
import { scaleRoots, toPartials } from './partial-correlations.js';
import type { Prepared } from './prepare.js';
import { findPeak, type Peak, type Settings } from './search.js';

// Hyndman and Khandakar's search. Degrees are [p, q, P, Q].
const MOST_DEGREES = [5, 5, 2, 2];
const FIRST_DEGREES = [
  [0, 0, 0, 0],
  [1, 0, 1, 0],
  [0, 1, 0, 1],
  [2, 2, 1, 1],
];
const PAIR_MOVES = [
  [-1, 0],
  [0, -1],
  [1, 0],
  [0, 1],
  [-1, -1],
  [1, 1],
  [-1, 1],
  [1, -1],
];
const MOVES = [...PAIR_MOVES.map((move) => [0, 0, ...move]), ...PAIR_MOVES.map((move) => [...move, 0, 0])];
const NEAREST_ROOT = 1.01;

/** A pair of roots that nearly cancel on the unit circle can fit one chance wave in the noise. */
function hasEdgeRoots({ orders, parameters }: Peak): boolean {
  let first = 0;
  const [ar, ma, seasonalAr, seasonalMa] = degreesOf(orders).map((degree, i) => {
    const coefficients = Array.from(parameters.subarray(first, (first += degree)), (value) =>
      i % 2 ? -value : value,
    );
    return { degree, isAtEdge: !toPartials(scaleRoots(coefficients, NEAREST_ROOT)) };
  });
  return (ma!.isAtEdge && ar!.degree > 0) || (seasonalMa!.isAtEdge && seasonalAr!.degree > 0);
}

export interface Choices {
  /** It has the differences and the period. */
  readonly least: Orders;
  readonly searchesSeason: boolean;
  /** A drift with no mean can be carried on only by roots at the edge. */
  readonly allowsEdge: boolean;
}

/** The peak with the least AICc. */
export function* searchOrders(
  data: Prepared,
  { least, searchesSeason, allowsEdge }: Choices,
  settings: Settings,
): Asking<Peak> {
  const [[, d], [P, D, Q, period]] = [least.order, least.seasonal];
  const room = MOST_STATES - (data.start ? data.weights.length : 0);
  const tried = new Set<string>();
  let best!: Peak;
  let leastScore = Infinity;

  function* improves(degrees: number[]): Asking<boolean> {
    if (degrees.some((degree, i) => degree < 0 || degree > MOST_DEGREES[i]!)) return false;
    const orders: Orders = {
      order: [degrees[0]!, d, degrees[1]!],
      seasonal: searchesSeason ? [degrees[2]!, D, degrees[3]!, period] : [P, D, Q, period],
    };
    const key = degreesOf(orders).join();
    const size = coefficientCount(orders) + data.regressors.length + 1;
    const spare = data.terms - size - 1;
    if (tried.has(key) || (best && (spare < size || armaStatesOf(orders) > room))) return false;
    tried.add(key);
    const peak = yield* findPeak(data, orders, settings);
    const isSound = peak.minimum.outcome === 'converged' && (allowsEdge || !hasEdgeRoots(peak));
    const score = isSound ? peak.minimum.value + (size * data.terms) / Math.max(spare, 1) : Infinity;
    if (best && !(score < leastScore)) return false;
    [best, leastScore] = [peak, score];
    return true;
  }

  for (const degrees of FIRST_DEGREES) yield* improves(degrees);
  for (let i = 0; i < MOVES.length; i++) {
    const [p, q, ...seasonal] = degreesOf(best.orders);
    const from = [p, q, ...(searchesSeason ? seasonal : [0, 0])];
    if (yield* improves(from.map((degree, j) => degree + MOVES[i]![j]!))) i = -1;
  }
  return best;
}
