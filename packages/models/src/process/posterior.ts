import type { GaussianProcessKernel, Tensor } from '@loglik/core';
import type { Table } from '../data/table.js';
import { compute, FLOATS, type Floats, type HostTensor, operand, withResident } from '../fit/device.js';
import { invalidData } from '../fit/errors.js';
import { Pace } from '../fit/pace.js';
import { normals } from '../math/random.js';
import { nextJitter } from './likelihood.js';
import type { Observations } from './observations.js';

/** One number a point. */
export interface Prediction {
  mean: Float64Array;
  variance: Float64Array;
}

interface Conditioned {
  readonly factor: HostTensor;
  /** The inverse covariance times y, `[n, 1]`. */
  readonly weights: HostTensor;
}

const NUMBERS_A_CALL = 2 ** 22;

/** Factorises `matrix` with the least jitter that serves. `variance` is the size of its entries. */
async function factorOf(
  op: string,
  data: Observations,
  matrix: HostTensor | Tensor,
  least: number,
  variance: number,
): Promise<[HostTensor, jitter: number]> {
  const { k } = data;
  for (let jitter = 0; jitter < variance; jitter = nextJitter(data, variance, jitter)) {
    const [factor] = await compute(k, () => [
      k.cholesky(matrix, { jitter: least + jitter, onFailure: 'nan' }),
    ]);
    if (Number.isFinite(factor.at(-1))) return [{ data: factor, shape: matrix.shape }, jitter];
  }
  throw invalidData(op, `the kernel overflows ${data.dtype} at these points`);
}

/** A fitted process given its data. Its factor is kept on the host, so a model holds no device memory. */
export class Posterior {
  readonly #data: Observations;
  readonly #kernel: GaussianProcessKernel;
  readonly #prior: number;
  readonly #noise: number;
  readonly #onJitter: (jitter: number) => void;
  #conditioned: Conditioned | undefined;

  /** All are in the data's units. `onJitter` hears if this backend needs more on the diagonal than `noise`. */
  constructor(
    data: Observations,
    kernel: GaussianProcessKernel,
    noise: number,
    onJitter: (jitter: number) => void,
  ) {
    this.#data = data;
    this.#kernel = data.onDevice(kernel);
    this.#prior = data.priorVariance(kernel) / data.unit ** 2;
    this.#noise = noise / data.unit ** 2;
    this.#onJitter = onJitter;
  }

  async predict({ rows, columns, values }: Table, noise: number): Promise<Prediction> {
    const data = this.#data;
    const { k, unit, moments } = data;
    const conditioned = await this.#condition('predict');
    const [mean, variance] = [new Float64Array(rows), new Float64Array(rows)];
    const most = Math.ceil(NUMBERS_A_CALL / (data.x.rows + columns));
    const pace = new Pace();
    return withResident(k, async (resident) => {
      const [factor, points] = [resident.upload(conditioned.factor), resident.upload(data.points)];
      for (let first = 0; first < rows; first += most) {
        const count = Math.min(most, rows - first);
        const at = data.pointsAt({ rows: count, columns, values: values.subarray(first * columns) });
        const alone = { data: at.data, shape: [count, 1, at.shape[1]!] };
        const [means, priors, explained] = await compute(k, () => {
          const cross = k.kernelMatrix(at, points, this.#kernel);
          return [
            k.matmul(cross, conditioned.weights),
            k.kernelMatrix(alone, alone, this.#kernel),
            k.mahalanobis(cross, factor),
          ];
        });
        for (let i = 0; i < count; i++) {
          mean[first + i] = moments.mean + unit * means[i]!;
          variance[first + i] = noise + unit ** 2 * Math.max(0, priors[i]! - explained[i]!);
        }
        await pace.breathe();
      }
      return { mean, variance };
    });
  }

  async sample(table: Table, count: number, noise: number, seed: number): Promise<Float64Array> {
    const data = this.#data;
    const { k, dtype, unit, moments } = data;
    const { rows } = table;
    if (rows * count === 0) return new Float64Array();
    const { factor, weights } = await this.#condition('sample');
    const at = data.pointsAt(table);
    const [means, covariance, explained] = await compute(k, () => {
      const cross = k.kernelMatrix(data.points, at, this.#kernel);
      return [
        k.matmul(cross, weights, { transposeA: true }),
        k.kernelMatrix(at, at, this.#kernel),
        k.gram(k.triangularSolve(cross, factor)),
      ];
    });
    const largest = (covariance as Floats & number[]).reduce(
      (most, entry) => Math.max(most, entry),
      this.#prior,
    );
    for (let i = 0; i < covariance.length; i++) covariance[i]! -= explained[i]!;
    const [root] = await factorOf(
      'sample',
      data,
      { data: covariance, shape: [rows, rows] },
      noise / unit ** 2,
      largest,
    );
    const shocks = new FLOATS[dtype](count * rows).map(normals(seed));
    const [draws] = await compute(k, () => [
      k.matmul(operand(dtype, shocks, [count, rows]), root, { transposeB: true }),
    ]);
    return new Float64Array(draws).map((draw, i) => moments.mean + unit * (means[i % rows]! + draw));
  }

  async #condition(op: string): Promise<Conditioned> {
    const data = this.#data;
    const { k, points, values, unit } = data;
    const shape = [values.length, 1];
    return (this.#conditioned ??= await withResident(k, async (resident) => {
      const covariance = resident.keep(() => k.kernelMatrix(points, points, this.#kernel));
      const [factor, jitter] = await factorOf(op, data, covariance, this.#noise, this.#prior);
      if (jitter > 0) this.#onJitter(jitter * unit ** 2);
      const [weights] = await compute(k, () => [k.choleskySolve({ data: values, shape }, factor)]);
      return { factor, weights: { data: weights, shape } };
    }));
  }
}
