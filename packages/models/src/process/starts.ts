import type { Limits } from '../fit/options.js';
import { normals } from '../math/random.js';
import type { Peak, ProcessLikelihood, Trial } from './likelihood.js';
import type { Setting } from './settings.js';

export interface Restarts {
  readonly count: number;
  readonly seed: number;
}

/** A process that gains less than this over plain noise has found nothing. */
const LEAST_GAIN = 2;
const SHORTENING = 3;
const RESTART_SPREAD = 1.5;

export function explainsNothing({ loss }: Trial, rows: number): boolean {
  return !(loss < (rows * (Math.log(2 * Math.PI) + 1)) / 2 - LEAST_GAIN);
}

function startingValues(settings: readonly Setting[], choose: (setting: Setting) => number): Float64Array {
  return Float64Array.from(settings, (setting) =>
    setting.isFree
      ? Math.min(Math.max(choose(setting), setting.least), setting.most)
      : (setting.given ?? setting.typical),
  );
}

function better<T extends Trial>(a: T, b: T): T {
  return b.loss < a.loss || Number.isNaN(a.loss) ? b : a;
}

/**
 * From a lengthscale that is too long, the way up leads to a peak where all is noise. So open lengthscales start at
 * the best of a ladder, down to about the distance between neighbours.
 */
async function scan(
  likelihood: ProcessLikelihood,
  settings: readonly Setting[],
  density: number,
): Promise<Trial> {
  const hasOpenDistance = settings.some(
    ({ isDistance, isFree, given }) => isDistance && isFree && given === undefined,
  );
  let best: Trial | undefined;
  for (let divisor = 1; !best || (hasOpenDistance && divisor < density); divisor *= SHORTENING) {
    const values = startingValues(
      settings,
      ({ given, typical, isDistance }) => given ?? (isDistance ? typical / divisor : typical),
    );
    const trial = await likelihood.trial(values);
    best = better(best ?? trial, trial);
  }
  return best;
}

/** `density` is about how many points lie along one column. */
export async function bestPeak(
  likelihood: ProcessLikelihood,
  settings: readonly Setting[],
  [rows, density]: readonly [number, number],
  restarts: Restarts,
  limits: Limits,
): Promise<Peak> {
  const first = await scan(likelihood, settings, density);
  let best = await likelihood.climb(first, limits);
  const isGiven = ({ given, isFree, field }: Setting): boolean =>
    isFree && given !== undefined && field !== 'period';
  if (best.outcome !== 'out of iterations' && explainsNothing(best, rows) && settings.some(isGiven)) {
    const open = settings.map((setting) => (isGiven(setting) ? { ...setting, given: undefined } : setting));
    best = better(best, await likelihood.climb(await scan(likelihood, open, density), limits));
  }
  const normal = normals(restarts.seed);
  for (let restart = 0; restart < restarts.count; restart++) {
    const values = startingValues(
      settings,
      ({ typical, stride }) => typical * Math.exp(RESTART_SPREAD * stride * normal()),
    );
    best = better(best, await likelihood.climb(await likelihood.trial(values), limits));
  }
  return best;
}
