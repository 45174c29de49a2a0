import { BYTES_PER_ELEMENT } from '@loglik/core/backend';
import { costOf } from './floor.js';
import type { Row } from './record.js';
import { mainSuite } from './suites.js';
import { type Timing, medianTiming } from './timing.js';
import { type BackendName, type Workload, sizeOf, workloads } from './workload.js';

const CLIFF_RATIO = 1.5;

/** Powers of two with the values on both sides, since kernels tend to change their method there. */
function aroundPowersOfTwo(first: number, last: number, ...others: number[]): number[] {
  const values = new Set(others);
  for (let power = first; power <= last; power *= 2)
    [power - 1, power, power + 1].forEach((value) => values.add(value));
  return [...values].filter((value) => value >= first && value <= last).sort((a, b) => a - b);
}

const countOf = (each: number, total: number): number => Math.max(1, Math.round(total / each));

const CLASSES = aroundPowersOfTwo(
  2,
  262_144,
  10,
  13,
  19,
  29,
  30,
  80,
  100,
  1000,
  21_843,
  50_257,
  100_277,
  200_019,
);
const CHANNELS = [2, 3, 4, 5, 8, 9, 16, 19, 21, 32, 33, 64, 65, 150, 171, 512, 1000];
const ORDERS = aroundPowersOfTwo(1, 4096, 6, 12, 24, 48, 96, 100, 192, 384, 500, 768, 1536, 3000);
const BATCHES = [1, 2, 3, 7, 16, 33, 64, 131, 133, 256, 529, 1024, 4097, 16_384, 65_537, 262_144];

/** On WebGPU, less would take no longer than the host needs to submit it. */
const LOSS_ELEMENTS: Record<BackendName, number> = {
  cuda: 2 ** 25,
  webgpu: 2 ** 26,
  cpu: 2 ** 23,
  wasm: 2 ** 21,
};

/** The most `float32` elements of an input that a backend has room for, beside its results and a peer's temporaries. */
const ROOM: Record<BackendName, number> = { cuda: 2 ** 31, webgpu: 2 ** 29, cpu: 3e8, wasm: 2 ** 27 };

const CLASS_SERIES = [
  'nllLoss',
  'nllLossBackward',
  'nllLossWithGrad',
  'crossEntropyWithGrad',
  'softmax',
  'logSumExp',
  'focalLossWithGrad',
  'scoreTokens',
  'klDivergenceWithGrad',
];

const TENFOLD_OPS = [
  'nllLossBackward',
  'crossEntropyWithGrad',
  'focalLossWithGrad',
  'gaussianNllLossWithGrad',
  'cholesky',
  'choleskyInverse',
] as const;

/** Each op's largest workload that can have ten times the rows or matrices, and then with them. */
function tenfoldSeries(backend: BackendName): Workload[] {
  return TENFOLD_OPS.flatMap((op) =>
    mainSuite(backend)
      .filter(({ op: method, shape }) => method === op && (shape.length > 2 || !op.startsWith('cholesky')))
      .filter(({ shape, dtype }) => 10 * sizeOf(shape) * BYTES_PER_ELEMENT[dtype] <= 4 * ROOM[backend])
      .toSorted((a, b) => sizeOf(b.shape) - sizeOf(a.shape))
      .slice(0, 1)
      .flatMap((workload) =>
        [1, 10].map((times) => ({
          ...workload,
          group: `${op} at ten times the size`,
          shape: workload.shape.with(0, times * workload.shape[0]!),
        })),
      ),
  );
}

/** The ops whose shapes list sizes, each along the sizes at which its kernels change method. */
function sizedSeries(backend: BackendName, dtype: 'float32' | 'float64'): Workload[] {
  const elements = LOSS_ELEMENTS[backend];
  const series = (
    op: Workload['op'],
    by: string,
    type: Workload['dtype'],
    sizes: number[],
    shapeAt: (size: number) => number[],
  ) => workloads(`${op} by ${by}`, op, type, ...sizes.map(shapeAt));
  const side = Math.round(Math.sqrt(elements / 8) / 256) * 256;
  return [
    ...series('matmul', 'columns', 'float32', aroundPowersOfTwo(4, 256), (n) => [elements / 256, 64, n]),
    ...series('matmul', 'side', dtype, [-1, 0, 1, 4, 64], (more) => Array<number>(3).fill(side + more)),
    ...series(
      'linearCrossEntropyWithGrad',
      'classes',
      'float32',
      aroundPowersOfTwo(4, 128, 12, 13, 20, 21),
      (classes) => [elements / 128, 64, classes],
    ),
    ...series('ctcLossWithGrad', 'labels', 'float32', aroundPowersOfTwo(16, 512), (labels) => [
      8,
      1200,
      32,
      labels,
    ]),
    ...series('gaussianProcessLossWithGrad', 'n', dtype, aroundPowersOfTwo(8, 512, 48, 49), (n) => [
      countOf(n * n, elements / 16),
      n,
      4,
    ]),
    ...series('stateSpaceLossWithGrad', 'states', dtype, [1, 2, 3, 4, 5, 8, 9, 13, 16, 17], (states) => [
      elements / 2 ** 14,
      128,
      states,
      1,
    ]),
    ...(['gram', 'mahalanobis'] as const).flatMap((op) =>
      series(op, 'n', dtype, aroundPowersOfTwo(8, 128), (n) => [4, countOf(n, elements / 16), n]),
    ),
  ];
}

/** Each group is one series, in which the size of the data or everything but the batch stays the same. */
export function sweepSuite(backend: BackendName): Workload[] {
  const elements = LOSS_ELEMENTS[backend];
  const dtype = backend === 'webgpu' ? 'float32' : 'float64';
  const batchesOf = (...item: number[]): number[][] =>
    BATCHES.filter((batch) => batch * sizeOf(item) <= elements).map((batch) => [batch, ...item]);

  const byClasses = CLASSES.map((classes) => [countOf(classes, elements), classes]);
  const byChannels = CHANNELS.map((classes) => [4, classes, countOf(4 * classes, elements)]);
  const byOrder = ORDERS.map((n) => [Math.min(2 ** 20, countOf(n * n, elements / 4)), n, n]);
  return [
    ...CLASS_SERIES.flatMap((op) => workloads(`${op} by classes`, op, 'float32', ...byClasses)),
    ...workloads('crossEntropyWithGrad by channels', 'crossEntropyWithGrad', 'float32', ...byChannels),
    ...[30, 32000].flatMap((classes) =>
      workloads(
        `crossEntropyWithGrad by rows of ${classes}`,
        'crossEntropyWithGrad',
        'float32',
        ...batchesOf(classes),
      ),
    ),
    ...(['cholesky', 'choleskyInverse'] as const).flatMap((op) => [
      ...workloads(`${op} by n`, op, dtype, ...byOrder),
      ...[32, 200].flatMap((n) => workloads(`${op} by batch of n = ${n}`, op, dtype, ...batchesOf(n, n))),
    ]),
    ...(['choleskySolve', 'choleskyBackward', 'multivariateGaussianNllLossWithGrad'] as const).flatMap((op) =>
      workloads(`${op} by n`, op, dtype, ...byOrder.filter(([, n]) => n! <= 512)),
    ),
    ...sizedSeries(backend, dtype),
    ...tenfoldSeries(backend),
  ];
}

function workOf(row: Row): number {
  const { bytes, flops } = costOf(row);
  return row.floor ?? (flops || bytes);
}

/**
 * Marks each row that takes over 1.5 times as long as a neighbour in its series, after allowing for any extra work
 * that it does. Less work earns no discount, since a call has a fixed cost.
 */
export function markCliffs(rows: readonly Row[]): Row[] {
  return rows.map((row, i) => {
    const ratios = [rows[i - 1], rows[i + 1]]
      .filter((neighbour): neighbour is Row => neighbour?.group === row.group)
      .map(
        (neighbour) =>
          row.microseconds / neighbour.microseconds / Math.max(1, workOf(row) / workOf(neighbour)),
      );
    const cliff = Math.max(...ratios);
    return cliff > CLIFF_RATIO ? { ...row, cliff } : row;
  });
}

const RETIMINGS = 2;

/**
 * Marks the cliffs that are still there when timed again, since a spell of other work on the machine looks like one.
 * Their neighbours are timed again with them, and every row gets the median of its timings.
 */
export async function confirmCliffs(
  rows: readonly Row[],
  time: (workload: Workload) => Promise<Timing>,
): Promise<Row[]> {
  const marked = markCliffs(rows);
  const isInDoubt = (row: Row, i: number): boolean =>
    [marked[i - 1], marked[i], marked[i + 1]].some((other) => other?.cliff && other.group === row.group);
  const timings = rows.map((row): Timing[] => [row]);
  for (let pass = 0; pass < RETIMINGS; pass++) {
    for (const [i, row] of rows.entries()) if (isInDoubt(row, i)) timings[i]!.push(await time(row));
  }
  return markCliffs(rows.map((row, i) => ({ ...row, ...medianTiming(timings[i]!) })));
}
