import type { Backend } from '@loglik/core';
import type { Data } from '../data/numbers.js';
import { compute, EPSILON, operand, precisionOf, withResident } from '../fit/device.js';
import { aicOf } from '../fit/model.js';
import { type FitOptions, readFitOptions, readLimits } from '../fit/options.js';
import { Pace } from '../fit/pace.js';
import { explain, lbfgs, runSearch } from '../optimize/lbfgs.js';
import type { Evaluation } from '../optimize/line-search.js';
import { type Logits, OP, readLogits } from './logits.js';
import { type TemperatureModel, temperatureModel } from './model.js';

function whyNoneIsBest({ isAlwaysRight, isNoBetterThanChance }: Logits): string | null {
  if (isNoBetterThanChance) return 'the logits do no better than chance on these labels';
  return isAlwaysRight
    ? 'every label has the greatest logit, which is separation; use more rows, held out from training'
    : null;
}

/** The temperature at which the logits' cross-entropy is least. */
export async function fitTemperature(
  k: Backend,
  logits: Data,
  labels: Data,
  given?: FitOptions,
): Promise<TemperatureModel> {
  const widest = precisionOf(OP, k, 'scoreTokens');
  const options = readFitOptions(OP, given, []);
  const { maxIterations, tolerance } = readLimits(OP, options, { maxIterations: 100, tolerance: 1e-12 });
  const pace = new Pace(options);
  const data = await readLogits(logits, labels);
  const { rows, columns, values, unit } = data;
  const dtype = values instanceof Float32Array ? 'float32' : widest;

  return withResident(k, async (resident) => {
    const [input, target] = [
      resident.upload(operand(dtype, values, [rows, columns])),
      resident.upload(data.labels),
    ];
    // By the temperature's logarithm, a row's loss has the slope logProb + entropy.
    async function evaluate([logTemperature]: Float64Array): Promise<Evaluation> {
      const [logProbs, entropies] = await compute(k, () => {
        const { logProb, entropy } = k.scoreTokens(input, target, { temperature: Math.exp(logTemperature!) });
        return [logProb, entropy];
      });
      let [value, entropy] = [0, 0];
      for (let i = 0; i < rows; i++) {
        value -= logProbs[i]! / rows;
        entropy += entropies[i]! / rows;
      }
      return { value, gradient: Float64Array.of(entropy - value) };
    }
    function model(
      temperature: number,
      loss: number,
      iterations: number,
      warnings: string[],
    ): TemperatureModel {
      const logLikelihood = -loss * rows;
      const converged = warnings.length === 0;
      return temperatureModel({
        temperature,
        loss,
        logLikelihood,
        aic: aicOf(logLikelihood, 1),
        converged,
        iterations,
        warnings,
      });
    }

    const reason = whyNoneIsBest(data);
    if (reason) {
      const { value } = await evaluate(Float64Array.of(-Math.log(unit)));
      return model(1, value, 0, [`No temperature is best, so it is left at 1: ${reason}.`]);
    }
    const search = lbfgs(Float64Array.of(-0.5), {
      maxIterations,
      longestStep: 1,
      noise: (value) => 16 * EPSILON[dtype] * value,
      negligible: ({ value }) => tolerance * value,
      onIteration: (value) => pace.report(value),
    });
    const found = await runSearch(search, evaluate, pace);
    return model(unit * Math.exp(found.x[0]!), found.value, found.iterations, explain(found));
  });
}
