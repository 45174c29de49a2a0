import { freemem } from 'node:os';
import type { Backend, Tensor } from '@loglik/core';
import { Expectation } from '../expectation.js';
import { encode, isHostArray, sameShape, sizeOf, type HostArray, type Shape } from '../host-array.js';
import { invoke } from '../invoke.js';
import { cholesky } from '../ops/cholesky.js';
import { crossEntropy } from '../ops/cross-entropy.js';
import { gram } from '../ops/gram.js';
import { OPS } from '../ops/index.js';
import { linearCrossEntropy } from '../ops/linear-cross-entropy.js';
import { mahalanobis } from '../ops/mahalanobis.js';
import { matmul } from '../ops/matmul.js';
import { isInteger } from '../precision.js';
import { errorOf, expect, hasCode } from '../problems.js';
import { Random } from '../random.js';
import type { Estimate } from '../reference/outcome.js';
import { arrayAt, type TestCall } from '../test-call.js';
import { fullestMethod, isLoss, smallestCall, type TestedOp, type TileSpec } from '../tested-op.js';
import { CannotRun, usesHostMemory, type Check } from './check.js';
import { Spikes, TILE, isTiled, repeat } from './tiles.js';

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
    throw new CannotRun(`${gibibytes(bytes)} is above maxTensorBytes, ${gibibytes(maxTensorBytes)}`);
  if (usesHostMemory(backend) && 1.25 * copies * bytes > freemem()) {
    throw new CannotRun(
      `it needs over ${gibibytes(copies * bytes)}, and the host has ${gibibytes(freemem())} free`,
    );
  }
  const error = await errorOf(attempt);
  if (error) throw hasCode(error, 'OUT_OF_MEMORY') ? new CannotRun(error.message) : error;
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

type Settings = Pick<TileSpec, 'axis' | 'classes'>;

/** A result that is neither a loss nor tiled is a sum over the rows, to which every tile adds as much. */
function overTiles(wanted: Estimate, tiles: number): Estimate {
  if (wanted.shape.length === 0 || isTiled(wanted)) return wanted;
  const times = (value: number): number => value * tiles;
  return { ...wanted, data: wanted.data.map(times), scale: wanted.scale.map(times) };
}

/** `rows` of `rowShape`. Operands too large to upload are written on the device, and such results are probed. */
function tiledCheck(
  topic: string,
  op: TestedOp,
  rows: number,
  rowShape: Shape,
  { axis, classes }: Settings = {},
): Check {
  const method = fullestMethod(op);
  const dtype = op.dtypes.includes('bfloat16') ? 'bfloat16' : 'float32';
  const tiles = Math.ceil(rows / TILE);
  const shape = [TILE, ...rowShape];
  const bytes = tiles * sizeOf(shape) * (dtype === 'float32' ? 4 : 2);
  const isVast = bytes > 2 ** 31;
  const isFull = (operand: unknown): boolean => isHostArray(operand) && sameShape(operand.shape, shape);

  async function attempt(backend: Backend, call: TestCall, isInPlace: boolean): Promise<void> {
    const spikes = isVast ? new Spikes(arrayAt(call, 0), axis) : undefined;
    if (spikes) call.operands = call.operands.map((operand) => (isFull(operand) ? spikes.tile : operand));
    const { results: wanted } = op.reference(call);
    const checks = backend.scope(() => {
      const vast = spikes?.repeat(backend, tiles);
      const operand = (array: HostArray) =>
        array === spikes?.tile ? vast! : isTiled(array) ? repeat(backend, array, tiles) : encode(array);
      // Scaled like this, the mean over all the tiles has one tile's gradient.
      const scaled = isLoss(op) ? { ...call, gradOutput: tiles } : call;
      const results = invoke(backend, method, scaled, {
        operand,
        out: vast && isInPlace ? { grad: vast } : undefined,
      });
      delete results.totalWeight;
      return Object.entries(results).map(([name, result]) =>
        spikes && isFull(wanted[name]!)
          ? expectEveryTile(
              name,
              spikes.probeEstimate(wanted[name]!),
              spikes.probe(backend, result!).read() as Promise<Float32Array>,
            )
          : expectEveryTile(name, overTiles(wanted[name]!, tiles), (result as Tensor<'float32'>).read()),
      );
    });
    await Promise.all(checks);
  }

  return {
    name: `${topic}: ${method.name} ${dtype}[${[TILE * tiles, ...rowShape]}]${axis ? ` axis=${axis}` : ''}${classes ? ` classes=${classes}` : ''}`,
    needs: [method.name, 'nllLoss', 'nllLossBackward'],
    run({ backend }) {
      const call = op.tileCall({ dtype, shape, axis, classes }, new Random(op.name));
      // Vast operands are all one tensor, which a gradient may replace only if it is the input alone.
      const isInPlace = op.worksInPlace === true && call.operands.filter(isFull).length === 1;
      return withRoom(backend, bytes, isVast ? (isInPlace ? 1 : 2) : 8, () =>
        attempt(backend, call, isInPlace),
      );
    },
  };
}

/** Whether its operands have one shape, and -1 in one of them is a data error. */
function refusesNegativeElements({ layout, smallest, badValue }: TestedOp): boolean {
  return (
    layout === 'elements' &&
    badValue?.value === -1 &&
    Object.values(smallest).every(({ dtype }) => !isInteger(dtype))
  );
}

/** One tensor, which is 0 but for a last element of -1, is every operand. */
function faultIndexCheck(topic: string, op: TestedOp, elements: number): Check {
  const columns = 251;
  const rows = Math.ceil(elements / columns) + TILE;
  async function attempt(backend: Backend): Promise<void> {
    const error = await errorOf(() =>
      backend.scope(() => {
        const values = backend.empty([rows, columns], 'bfloat16');
        const labels = new Uint8Array(rows).fill(255).fill(columns - 1, -1);
        backend.nllLossBackward(1, values, labels, { ignoreIndex: 255, out: values });
        return invoke(backend, op.methods[0]!, smallestCall(op), { operand: () => values }).loss!.read();
      }),
    );
    if (!hasCode(error, 'INVALID_DATA')) throw error ?? new Error('there was no error');
    expect(error.index === rows * columns - 1, `the index is ${error.index}, not ${rows * columns - 1}`);
  }
  return {
    name: `${topic}: the index of a data error of ${op.name}`,
    needs: [op.name, 'nllLossBackward'],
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

const CLASS_OPS = OPS.filter(({ layout }) => layout === 'classes');
const ROW_OPS = OPS.filter(({ layout }) => ['elements', 'classes', 'rows', 'features'].includes(layout));
const SET_OPS = OPS.filter(({ layout }) => ['utterances', 'points', 'series'].includes(layout));
const MATRIX_OPS = OPS.filter(({ layout }) => layout === 'matrices');
const MATRIX_KERNELS = MATRIX_OPS.filter(({ isComposed }) => !isComposed);

/** One more than 65,535 workgroups of 256. */
const MANY_THREADS = 2 ** 24;

function pastPowerOfTwo(exponent: number): Check[] {
  const topic = `past 2^${exponent} elements`;
  const check = (op: TestedOp, rowShape: Shape, settings?: Settings): Check =>
    tiledCheck(topic, op, 2 ** exponent / sizeOf(rowShape) + 2 * TILE, rowShape, settings);
  return [
    ...ROW_OPS.map((op) => check(op, [251])),
    ...CLASS_OPS.map((op) => check(op, [251, 36], { axis: 1 })),
    check(crossEntropy, [8, 1100], { axis: 1 }),
    ...OPS.filter(refusesNegativeElements).map((op) => faultIndexCheck(topic, op, 2 ** exponent)),
    ...MATRIX_KERNELS.map((op) => check(op, [32, 32])),
    ...MATRIX_KERNELS.map((op) => check(op, [136, 136])),
    check(cholesky, [260, 260]),
    ...[matmul, mahalanobis].map((op) => check(op, [33])),
    tiledCheck(`past 2^${exponent} logits`, linearCrossEntropy, 2 ** (exponent - 15), [8], {
      classes: 2 ** 15 + 7,
    }),
  ];
}

export const HUGE_CHECKS: readonly Check[] = [
  ...ROW_OPS.map((op) => tiledCheck('past 65,535 rows', op, 65_600, [1021])),
  ...ROW_OPS.map((op) => tiledCheck('past 65,535 workgroups', op, MANY_THREADS, [3])),
  ...CLASS_OPS.map((op) => tiledCheck('past 65,535 workgroups', op, MANY_THREADS / 5, [2, 5], { axis: 1 })),
  ...MATRIX_OPS.map((op) => tiledCheck('past 65,535 matrices', op, 65_600, [17, 17])),
  ...MATRIX_KERNELS.map((op) => tiledCheck('past 65,535 matrices', op, 65_600, [35, 35])),
  ...MATRIX_OPS.map((op) => tiledCheck('past 65,535 workgroups', op, MANY_THREADS, [1, 1])),
  ...[matmul, gram, mahalanobis].map((op) => tiledCheck('past 65,535 rows', op, 65_600, [17])),
  ...[matmul, mahalanobis].map((op) => tiledCheck('past 65,535 workgroups', op, MANY_THREADS, [3])),
  ...SET_OPS.map((op) => tiledCheck('past 65,535 in a batch', op, 65_600, [7, 3])),
  hostDataCheck(),
  ...pastPowerOfTwo(31),
  ...pastPowerOfTwo(32),
];
