import type { Backend, GaussianProcessKernel } from '@loglik/core';
import { invalidArgument, numberOption } from '@loglik/core/backend';
import type { Data } from '../data/numbers.js';
import { checkRows, readColumn, readTable } from '../data/table.js';
import { precisionOf, withResident } from '../fit/device.js';
import { counted, invalidData } from '../fit/errors.js';
import { aicOf } from '../fit/model.js';
import {
  type FitOptions,
  NOT_NEGATIVE,
  readFitOptions,
  readLimits,
  SEED,
  wholeNumber,
} from '../fit/options.js';
import { Pace } from '../fit/pace.js';
import { explain } from '../optimize/lbfgs.js';
import { checkKernel, parametersOf } from './kernel.js';
import { type Peak, ProcessLikelihood } from './likelihood.js';
import { type GaussianProcessModel, gaussianProcessModel, jitterWarning } from './model.js';
import { Observations, OP } from './observations.js';
import { type Fixed, type Setting, settingsOf } from './settings.js';
import { bestPeak, explainsNothing } from './starts.js';

export interface GaussianProcessOptions extends FitOptions {
  /** Its parameters are starting values, in the data's units. Default: Matérn 5/2, with a lengthscale a column. */
  kernel?: GaussianProcessKernel;
  /** The starting variance of the noise. */
  noise?: number;
  /** The parameters that keep their starting values. */
  fixed?: Fixed;
  /** How many more searches to make, from random starts. Default 0. */
  restarts?: number;
  /** For those starts. Default 0. */
  seed?: number;
}

const FEWEST_ROWS = 3;

function warningsOf(
  data: Observations,
  settings: readonly Setting[],
  peak: Peak,
  rounding: number,
): string[] {
  const warnings = explain(peak);
  const noise = settings.at(-1)!;
  if (peak.jitter > 0) warnings.push(jitterWarning(peak.jitter));
  if (settings.some(({ isFree }) => isFree) && explainsNothing(peak, data.x.rows))
    warnings.push(
      'The process explains y no better than noise about its mean does; try more points, another kernel, or restarts.',
    );
  const isAtFloor = noise.isFree && peak.values.at(-1)! < 2 * noise.least;
  if (data.dtype === 'float32' && (rounding > 0.01 || isAtFloor))
    warnings.push(
      'In float32, so little noise beside the kernel can leave fewer than three digits right; fit it in float64 for more.',
    );
  return warnings;
}

/** Fits a kernel and the noise by their marginal likelihood. The prior mean is the mean of `y`. */
export async function fitGaussianProcess(
  k: Backend,
  x: Data,
  y: Data,
  given?: GaussianProcessOptions,
): Promise<GaussianProcessModel> {
  const dtype = precisionOf(OP, k, 'gaussianProcessLoss');
  const options = readFitOptions(OP, given, ['kernel', 'noise', 'fixed', 'restarts', 'seed']);
  const noise = options.noise == null ? undefined : numberOption(OP, 'noise', options.noise, 0, NOT_NEGATIVE);
  const restarts = {
    count: numberOption(OP, 'restarts', options.restarts, 0, wholeNumber(0)),
    seed: numberOption(OP, 'seed', options.seed, 0, SEED),
  };
  const limits = readLimits(OP, options, { maxIterations: 500, tolerance: 1e-4 });
  const pace = new Pace(options);
  const [table, targets] = await Promise.all([readTable(OP, 'x', x), readColumn(OP, 'y', y)]);
  const { rows, columns } = table;
  checkRows(OP, 'y', targets.length, 'x', table);
  if (columns === 0) throw invalidArgument(OP, 'x has no columns');
  const needed = options.fixed === true ? 1 : FEWEST_ROWS;
  if (rows < needed)
    throw invalidData(OP, `x has ${counted(rows, 'row')}, and the fit needs at least ${needed}`);
  const kernel = (options.kernel ?? { type: 'matern52' }) as GaussianProcessKernel;
  checkKernel(OP, k, kernel, columns);
  const data = new Observations(OP, k, table, targets, kernel);
  const asked = settingsOf(data, parametersOf(kernel, columns), noise, options.fixed);
  const free = asked.filter(({ isFree }) => isFree).length;
  // The likelihood of a constant rises for ever as the variances fall.
  const isConstant = data.moments.spread === 0 && free > 0;
  const settings = isConstant ? asked.map((setting) => ({ ...setting, isFree: false })) : asked;

  return withResident(k, async (resident) => {
    const likelihood = new ProcessLikelihood(data, kernel, settings, pace, resident);
    const peak = await bestPeak(likelihood, settings, [rows, rows ** (1 / columns)], restarts, limits);
    if (peak.outcome === 'bad start')
      throw invalidData(OP, `the kernel overflows ${dtype} at its starting values`);
    const logLikelihood = -peak.loss - rows * Math.log(data.unit);
    const warnings = warningsOf(data, settings, peak, likelihood.rounding(peak));
    if (isConstant)
      warnings.unshift(
        'y is constant, so it says nothing of the kernel or the noise. They are left at their starting values.',
      );
    return gaussianProcessModel(k, {
      kernel: likelihood.kernelAt(peak.values),
      noise: peak.values.at(-1)!,
      jitter: peak.jitter,
      x: new Float64Array(table.values),
      columns,
      y: targets,
      logLikelihood,
      aic: aicOf(logLikelihood, free),
      converged: peak.outcome === 'converged' && !isConstant,
      iterations: peak.iterations,
      warnings,
    });
  });
}
