import { freemem } from 'node:os';
import type { Backend, Dtype, Tensor } from '@loglik/core';
import { arrayAt, type Call } from '../call.js';
import { choleskyInverseBackwardCall, choleskyInverseCall } from '../cases/cholesky-inverse.js';
import { choleskySolveBackwardCall, choleskySolveCall } from '../cases/cholesky-solve.js';
import { choleskyBackwardCall, choleskyCall } from '../cases/cholesky.js';
import { classLossCall } from '../cases/class-loss.js';
import { focalLossCall } from '../cases/focal-loss.js';
import { gaussianNllLossCall } from '../cases/gaussian-nll-loss.js';
import { logSoftmaxBackwardCall, logSoftmaxCall } from '../cases/log-softmax.js';
import { multivariateCall } from '../cases/multivariate-gaussian-nll-loss.js';
import { Expectation } from '../expectation.js';
import { encode, sameShape, sizeOf, type HostArray, type Shape } from '../host-array.js';
import { invoke } from '../invoke.js';
import { errorOf, expect, hasCode } from '../problems.js';
import { Random } from '../random.js';
import type { Estimate } from '../reference/outcome.js';
import { suiteNamed } from '../suites.js';
import { Refusal, usesHostMemory, type Check } from './check.js';
import { Spikes, TILE, isTiled, repeat } from './tiles.js';

type Build = (spec: { dtype: Dtype; shape: Shape; axis?: number }, random: Random) => Call;

/** Each op's call on a tile. Losses take the mean, whose count is then huge too. */
const CALLS: Readonly<Record<string, Build>> = {
  nllLoss: (spec, random) =>
    classLossCall({ ...spec, labels: 'uint8', weight: 'float32', ignoreIndex: 255 }, random),
  crossEntropy: (spec, random) =>
    classLossCall({ ...spec, labels: 'uint8', labelSmoothing: 0.1, ignoreIndex: 255 }, random),
  logSoftmax: logSoftmaxCall,
  logSoftmaxBackward: logSoftmaxBackwardCall,
  focalLoss: (spec, random) => focalLossCall({ ...spec, labels: 'uint8', backgroundIndex: 255 }, random),
  gaussianNllLoss: (spec, random) =>
    gaussianNllLossCall({ ...spec, target: [1, spec.shape[1]!], variance: [TILE] }, random),
  cholesky: choleskyCall,
  choleskyBackward: choleskyBackwardCall,
  choleskyInverse: choleskyInverseCall,
  choleskyInverseBackward: choleskyInverseBackwardCall,
  choleskySolve: (spec, random) => choleskySolveCall({ ...spec, columns: spec.shape[1]! }, random),
  choleskySolveBackward: (spec, random) => choleskySolveBackwardCall({ ...spec, columns: 1 }, random),
  multivariateGaussianNllLoss: (spec, random) =>
    multivariateCall({ ...spec, shape: spec.shape.slice(0, -1) }, random),
};

const gibibytes = (bytes: number): string => `${(bytes / 2 ** 30).toFixed(2)} GiB`;

/** Runs `attempt` unless the backend cannot hold `copies` tensors of that size. */
async function withRoom(
  backend: Backend,
  bytes: number,
  copies: number,
  attempt: () => Promise<void>,
): Promise<void> {
  const { maxTensorBytes } = backend.info;
  if (bytes > maxTensorBytes)
    throw new Refusal(`${gibibytes(bytes)} is above maxTensorBytes, ${gibibytes(maxTensorBytes)}`);
  if (usesHostMemory(backend) && 1.25 * copies * bytes > freemem()) {
    throw new Refusal(
      `it needs over ${gibibytes(copies * bytes)}, and the host has ${gibibytes(freemem())} free`,
    );
  }
  const error = await errorOf(attempt);
  if (error) throw hasCode(error, 'OUT_OF_MEMORY') ? new Refusal(error.message) : error;
}

async function expectEveryTile(
  name: string,
  wanted: Estimate,
  read: Promise<ArrayLike<number>>,
): Promise<void> {
  const { judge } = new Expectation(wanted);
  const all = (await read) as Float32Array;
  const { length } = wanted.data;
  for (let start = 0; start < all.length; start += length) {
    const problem = judge({
      shape: wanted.shape,
      dtype: wanted.dtype,
      values: all.subarray(start, start + length),
    });
    expect(problem === undefined, `${name} in tile ${start / length} of ${all.length / length} ${problem}`);
  }
}

/** `rows` of `rowShape`. Operands too large to upload are written on the device, and such results are probed. */
function tiledCheck(topic: string, op: string, rows: number, rowShape: Shape, axis?: number): Check {
  const suite = suiteNamed(op);
  const method = suite.methods.at(-1)!;
  const isLoss = method.gradOutput !== undefined;
  const dtype = /^(cholesky|multi)/.test(op) ? 'float32' : 'bfloat16';
  const tiles = Math.ceil(rows / TILE);
  const shape = [TILE, ...rowShape];
  const bytes = tiles * sizeOf(shape) * (dtype === 'float32' ? 4 : 2);
  const isVast = bytes > 2 ** 31;

  async function attempt(backend: Backend): Promise<void> {
    const call = CALLS[op]!({ dtype, shape, axis }, new Random(op));
    const spikes = isVast ? new Spikes(arrayAt(call, 0), axis) : undefined;
    const isFull = (operand: HostArray | number): boolean =>
      typeof operand === 'object' && sameShape(operand.shape, shape);
    if (spikes) call.operands = call.operands.map((operand) => (isFull(operand) ? spikes.tile : operand));
    const { results: wanted } = suite.reference(call);
    const checks = backend.scope(() => {
      const vast = spikes?.repeat(backend, tiles);
      const operand = (array: HostArray) =>
        array === spikes?.tile ? vast! : isTiled(array) ? repeat(backend, array, tiles) : encode(array);
      // Scaled like this, the mean over all the tiles has one tile's gradient.
      const scaled = isLoss ? { ...call, gradOutput: tiles } : call;
      const results = invoke(backend, method, scaled, {
        operand,
        out: vast && isLoss ? { grad: vast } : undefined,
      });
      delete results.totalWeight;
      return Object.entries(results).map(([name, result]) =>
        spikes && isFull(wanted[name]!)
          ? expectEveryTile(
              name,
              spikes.probeEstimate(wanted[name]!),
              spikes.probe(backend, result!).read() as Promise<Float32Array>,
            )
          : expectEveryTile(name, wanted[name]!, (result as Tensor<'float32'>).read()),
      );
    });
    await Promise.all(checks);
  }

  return {
    name: `${topic}: ${method.name} ${dtype}[${[TILE * tiles, ...rowShape]}]${axis ? ` axis=${axis}` : ''}`,
    needs: [method.name, 'nllLoss', 'nllLossBackward'],
    run: ({ backend }) => withRoom(backend, bytes, isVast ? (isLoss ? 1 : 2) : 8, () => attempt(backend)),
  };
}

/** A negative variance in the last element. */
function faultIndexCheck(topic: string, elements: number): Check {
  const columns = 251;
  const rows = Math.ceil(elements / columns) + TILE;
  async function attempt(backend: Backend): Promise<void> {
    const error = await errorOf(() =>
      backend.scope(() => {
        const variance = backend.empty([rows, columns], 'bfloat16');
        const labels = new Uint8Array(rows).fill(255).fill(columns - 1, -1);
        backend.nllLossBackward(1, variance, labels, { ignoreIndex: 255, out: variance });
        return backend.gaussianNllLoss(variance, variance, variance).read();
      }),
    );
    if (!hasCode(error, 'INVALID_DATA')) throw error ?? new Error('there was no error');
    expect(error.index === rows * columns - 1, `the index is ${error.index}, not ${rows * columns - 1}`);
  }
  return {
    name: `${topic}: the index of a data error`,
    needs: ['gaussianNllLoss', 'nllLossBackward'],
    run: ({ backend }) => withRoom(backend, 2 * rows * columns, 1, () => attempt(backend)),
  };
}

/** More bytes than a `Uint8Array` holds in Node 20. */
function hostDataCheck(): Check {
  const [rows, columns] = [2 ** 20 + 1, 1024];
  async function attempt(backend: Backend): Promise<void> {
    const data = new Float32Array(rows * columns);
    data[data.length - 1] = -7;
    const input = { data, shape: [rows, columns] };
    const labels = new Int32Array(rows).fill(columns - 1);
    const loss = await backend.scope(() => backend.nllLoss(input, labels, { reduction: 'sum' }).item());
    expect(loss === 7, `the loss is ${loss}, not 7`);
    const copy = await backend.scope(() => backend.tensor(input).read());
    expect(copy.length === data.length && copy.at(-1) === -7, `the copy ends with ${copy.at(-1)}, not -7`);
  }
  return {
    name: 'past 4 GiB: host data as an operand, as a tensor and read back',
    needs: ['nllLoss'],
    run: ({ backend }) => withRoom(backend, 4 * rows * columns, 2, () => attempt(backend)),
  };
}

const CLASS_OPS = ['nllLoss', 'crossEntropy', 'logSoftmax', 'logSoftmaxBackward'];
const ROW_OPS = [...CLASS_OPS, 'focalLoss', 'gaussianNllLoss'];
const MATRIX_KERNELS = ['cholesky', 'choleskyInverse', 'choleskySolve'];
const MATRIX_OPS = Object.keys(CALLS).filter((op) => !ROW_OPS.includes(op));

/** One more than 65,535 workgroups of 256. */
const MANY_THREADS = 2 ** 24;

function pastPowerOfTwo(exponent: number): Check[] {
  const topic = `past 2^${exponent} elements`;
  const check = (op: string, rowShape: Shape, axis?: number): Check =>
    tiledCheck(topic, op, 2 ** exponent / sizeOf(rowShape) + 2 * TILE, rowShape, axis);
  return [
    ...ROW_OPS.map((op) => check(op, [251])),
    ...CLASS_OPS.map((op) => check(op, [251, 36], 1)),
    check('crossEntropy', [8, 1100], 1),
    faultIndexCheck(topic, 2 ** exponent),
    ...MATRIX_KERNELS.map((op) => check(op, [32, 32])),
    ...MATRIX_KERNELS.map((op) => check(op, [136, 136])),
    check('cholesky', [260, 260]),
  ];
}

export const HUGE_CHECKS: readonly Check[] = [
  ...ROW_OPS.map((op) => tiledCheck('past 65,535 rows', op, 65_600, [1021])),
  ...ROW_OPS.map((op) => tiledCheck('past 65,535 workgroups', op, MANY_THREADS, [3])),
  ...CLASS_OPS.map((op) => tiledCheck('past 65,535 workgroups', op, MANY_THREADS / 5, [2, 5], 1)),
  ...MATRIX_OPS.map((op) => tiledCheck('past 65,535 matrices', op, 65_600, [17, 17])),
  ...MATRIX_KERNELS.map((op) => tiledCheck('past 65,535 matrices', op, 65_600, [35, 35])),
  ...MATRIX_OPS.map((op) => tiledCheck('past 65,535 workgroups', op, MANY_THREADS, [1, 1])),
  hostDataCheck(),
  ...pastPowerOfTwo(31),
  ...pastPowerOfTwo(32),
];
