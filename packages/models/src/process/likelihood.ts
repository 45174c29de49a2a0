import type { GaussianProcessKernel, Tensor } from '@loglik/core';
import { compute, EPSILON, type Resident } from '../fit/device.js';
import type { Limits } from '../fit/options.js';
import type { Pace } from '../fit/pace.js';
import { lbfgs, type Outcome, runSearch } from '../optimize/lbfgs.js';
import type { Evaluation } from '../optimize/line-search.js';
import { withValues } from './kernel.js';
import type { Observations } from './observations.js';
import type { Setting } from './settings.js';

export interface Trial {
  /** Of the settings. */
  readonly values: Float64Array;
  /** Of the scaled y. NaN if the covariance is not positive definite. */
  readonly loss: number;
  /** In the data's units. */
  readonly jitter: number;
}

export interface Peak extends Trial {
  readonly outcome: Outcome;
  readonly iterations: number;
}

/** The ladder of jitters, in tens from the rounding of a covariance whose diagonal is `variance`. */
export function nextJitter({ dtype }: Observations, variance: number, jitter: number): number {
  return Math.max(10 * jitter, EPSILON[dtype] * variance);
}

export class ProcessLikelihood {
  readonly #data: Observations;
  readonly #kernel: GaussianProcessKernel;
  readonly #settings: readonly Setting[];
  readonly #pace: Pace;
  readonly #values: Tensor;
  readonly #points: Tensor;

  constructor(
    data: Observations,
    kernel: GaussianProcessKernel,
    settings: readonly Setting[],
    pace: Pace,
    resident: Resident,
  ) {
    this.#data = data;
    this.#kernel = kernel;
    this.#settings = settings;
    this.#pace = pace;
    this.#values = resident.upload({ data: data.values, shape: [data.values.length] });
    this.#points = resident.upload(data.points);
  }

  kernelAt(values: Float64Array): GaussianProcessKernel {
    return withValues(this.#kernel, this.#data.x.columns, values);
  }

  /** How far rounding may move the loss. It grows as the noise shrinks beside the kernel. */
  rounding({ values, jitter }: Omit<Trial, 'loss'>): number {
    const { dtype, x } = this.#data;
    const prior = this.#data.priorVariance(this.kernelAt(values));
    return (
      EPSILON[dtype] *
      (16 * x.rows + Math.sqrt(x.rows) * Math.min(prior / (values.at(-1)! + jitter), 1 / EPSILON[dtype]))
    );
  }

  /** With the least jitter that serves. */
  async trial(values: Float64Array): Promise<Trial> {
    const { k } = this.#data;
    const prior = this.#data.priorVariance(this.kernelAt(values));
    for (let jitter = 0; ; jitter = nextJitter(this.#data, prior, jitter)) {
      await this.#pace.breathe();
      const [[loss]] = await compute(k, () => [k.gaussianProcessLoss(...this.#arguments(values, jitter))]);
      const serves = Number.isFinite(loss) && !(await this.#passesByRounding(values, jitter, prior));
      if (serves || !(jitter < prior)) return { values, loss: loss!, jitter };
    }
  }

  /** With no noise, a singular covariance can factorise by luck, and then has a pivot that is only rounding. */
  async #passesByRounding(values: Float64Array, jitter: number, prior: number): Promise<boolean> {
    const { k, dtype, x, unit } = this.#data;
    const least = (16 * EPSILON[dtype] * prior) / unit ** 2;
    const [, points, kernel, { noise }] = this.#arguments(values, jitter);
    if (noise >= least) return false;
    const [factor] = await compute(k, () => [
      k.cholesky(k.kernelMatrix(points, points, kernel), { jitter: noise, onFailure: 'nan' }),
    ]);
    return factor.some((entry, at) => at % (x.rows + 1) === 0 && !(entry ** 2 >= least));
  }

  /** A search that meets matrices that fail goes on with more jitter. */
  async climb(start: Trial, { maxIterations, tolerance }: Limits): Promise<Peak> {
    let peak: Peak = { ...start, outcome: 'stalled', iterations: 0 };
    for (let attempt = 0; ; attempt++) {
      const [found, metFailure] = await this.#search(peak, maxIterations - peak.iterations, tolerance);
      peak = { ...found, iterations: peak.iterations + found.iterations };
      if (
        peak.outcome === 'converged' ||
        peak.outcome === 'out of iterations' ||
        !metFailure ||
        attempt === 5
      )
        return peak;
      const prior = this.#data.priorVariance(this.kernelAt(peak.values));
      peak = { ...peak, jitter: nextJitter(this.#data, prior * this.#data.x.rows, peak.jitter) };
    }
  }

  async #search(from: Trial, maxIterations: number, tolerance: number): Promise<[Peak, metFailure: boolean]> {
    const { k } = this.#data;
    const { jitter } = from;
    const free = this.#settings.flatMap((setting, index) => (setting.isFree ? [{ ...setting, index }] : []));
    const placeOf = (pick: (setting: (typeof free)[number]) => number): Float64Array =>
      Float64Array.from(free, (setting) => Math.log(pick(setting) / setting.typical) / setting.stride);
    function valuesAt(x: Float64Array): Float64Array {
      const values = from.values.slice();
      free.forEach(({ index, typical, stride }, i) => (values[index] = typical * Math.exp(x[i]! * stride)));
      return values;
    }
    let [metFailure, rounding] = [false, this.rounding(from)];
    const evaluate = async (x: Float64Array): Promise<Evaluation> => {
      const values = valuesAt(x);
      const [[value], byKernel, [byNoise]] = await compute(k, () => {
        const { loss, gradKernel, gradNoise } = k.gaussianProcessLossWithGrad(
          ...this.#arguments(values, jitter),
        );
        return [loss, gradKernel, gradNoise];
      });
      metFailure ||= !Number.isFinite(value);
      const gradient = Float64Array.from(
        free,
        ({ index, factor, stride }) => (byKernel[index] ?? byNoise!) * values[index]! * factor * stride,
      );
      return { value: value!, gradient };
    };
    const search = lbfgs(
      placeOf(({ index }) => from.values[index]!),
      {
        maxIterations,
        bounds: { lower: placeOf(({ least }) => least), upper: placeOf(({ most }) => most) },
        longestStep: 3,
        noise: () => rounding,
        negligible: ({ x }) =>
          Math.max(tolerance, (rounding = this.rounding({ values: valuesAt(x), jitter })) / 100),
        onIteration: (value) => this.#pace.report(value),
      },
    );
    const { x, value, outcome, iterations } = await runSearch(search, evaluate, this.#pace);
    return [{ values: valuesAt(x), loss: value, jitter, outcome, iterations }, metFailure];
  }

  #arguments(
    values: Float64Array,
    jitter: number,
  ): [Tensor, Tensor, GaussianProcessKernel, { noise: number; full: true; onFailure: 'nan' }] {
    const noise = (values.at(-1)! + jitter) / this.#data.unit ** 2;
    return [
      this.#values,
      this.#points,
      this.#data.onDevice(this.kernelAt(values)),
      { noise, full: true, onFailure: 'nan' },
    ];
  }
}
