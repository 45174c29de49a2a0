import { describe, expect, it } from 'vitest';
import { floorOf } from '../src/floor.js';
import { generate } from '../src/operands.js';
import type { Row } from '../src/record.js';
import { disagreement } from '../src/samples.js';
import { confirmCliffs, markCliffs, sweepSuite } from '../src/sweep.js';
import { workloads } from '../src/workload.js';

describe('the floor', () => {
  const ceilings = { copyGBs: 4000, fillGBs: 5000, bfloat16GFs: 800_000, float64GFs: 60_000 };

  it.each([
    ['crossEntropyWithGrad', 'float32', [1e6, 30], (2 * 120e6 + 8e6) / 4e6],
    ['nllLossBackward', 'float32', [1e6, 30], (120e6 + 8e6) / 5e6],
    ['choleskyInverse', 'float64', [16384, 32, 32], (1.5 * 2 ** 27) / 4e6],
    ['choleskyInverse', 'complex128', [4096, 4096], ((4 * 2) / 3) * (2 ** 36 / 6e7)],
    ['matmul', 'bfloat16', [4096, 4096, 4096], 2 ** 37 / 8e8],
    ['matmul', 'float64', [10, 1000, 1000, 1], (10 * 8 * 1_002_000) / 4e6],
    ['linearCrossEntropyWithGrad', 'bfloat16', [8192, 4096, 128_256], (6 * 2 ** 25 * 128_256) / 8e8],
  ] as const)('of %s in %s', (op, dtype, shape, microseconds) => {
    expect(floorOf(workloads('', op, dtype, [...shape])[0]!, ceilings)).toBeCloseTo(microseconds, 6);
  });

  it('is unknown without the matrix rate that it needs', () => {
    expect(floorOf(workloads('', 'cholesky', 'float32', [512, 512])[0]!, ceilings)).toBeNull();
  });
});

describe('the sweep', () => {
  const series = (group: string, ...points: [rows: number, microseconds: number][]): Row[] =>
    points.map(([rows, microseconds]) => ({
      ...workloads(group, 'crossEntropyWithGrad', 'float32', [rows, 30])[0]!,
      microseconds,
      hostMicroseconds: 0,
      floor: null,
      peers: {},
    }));
  const cliffs = (rows: Row[]) => markCliffs(rows).map((row) => row.cliff);

  it('marks the slow side of a step, in either direction', () => {
    expect(cliffs(series('a', [100, 10], [100, 20], [100, 20], [100, 10], [100, 14]))).toEqual([
      undefined,
      2,
      2,
      undefined,
      undefined,
    ]);
  });

  it('allows for more work and for a fixed cost, and compares within a series only', () => {
    const rows = [...series('a', [1, 5], [10, 5], [100, 50]), ...series('b', [100, 500])];
    expect(cliffs(rows)).toEqual([undefined, undefined, undefined, undefined]);
  });

  it('keeps only the cliffs that are there when timed again, and gives each its median', async () => {
    const rows = series('a', [100, 10], [101, 30], [102, 10], [103, 10], [104, 14], [105, 22], [106, 22]);
    const again: Record<number, number[]> = {
      100: [50, 9],
      101: [11, 5],
      104: [11, 10],
      105: [22, 3],
      106: [22, 22],
    };
    const confirmed = await confirmCliffs(rows, async ({ shape }) => ({
      microseconds: again[shape[0]!]?.shift() ?? 10,
      hostMicroseconds: 0,
    }));
    expect(confirmed.map((row) => row.microseconds)).toEqual([10, 11, 10, 10, 11, 22, 22]);
    expect(confirmed.flatMap((row) => (row.cliff ? row.shape[0] : []))).toEqual([105]);
  });

  it.each(['cpu', 'wasm', 'webgpu', 'cuda'] as const)(
    'times six ops at ten times the size on %s',
    (backend) => {
      const rows = sweepSuite(backend).flatMap(({ group, shape }) =>
        /ten times/.test(group) ? shape[0]! : [],
      );
      expect(rows.flatMap((count, i) => (i % 2 ? count / rows[i - 1]! : []))).toEqual(Array(6).fill(10));
    },
  );

  it('spans 2 to 262,144 classes and n from 1 to 4,096, with odd sizes', () => {
    const sizes = (group: string) =>
      sweepSuite('cuda').flatMap((point) => (point.group === group ? point.shape[1] : []));
    expect(sizes('focalLossWithGrad by classes')).toEqual(
      expect.arrayContaining([2, 29, 31, 33, 262_143, 262_144]),
    );
    expect(sizes('choleskyInverse by n')).toEqual(expect.arrayContaining([1, 33, 500, 4095, 4096]));
  });
});

describe("the check of a peer's results", () => {
  const ours = [[2], [1e-6, -3e-6, 0]];

  it('accepts rounding', () =>
    expect(disagreement(ours, [[2.0001], [1.0001e-6, -3e-6, 1e-12]], 'float32')).toBeUndefined());

  it.each([
    ['a tiny gradient of zeros', [[2], [0, 0, 0]]],
    ['NaN', [[NaN], ours[1]]],
    ['NaN sent as JSON', [[2], [1e-6, -3e-6, null]]],
    ['a missing result', [[2]]],
  ])('refuses %s', (_, theirs) =>
    expect(disagreement(ours, theirs as never, 'float32')).toBeTypeOf('string'),
  );
});

it('generates the same values in both 16-bit formats', () => {
  const bitsIn = (dtype: 'float16' | 'bfloat16') =>
    generate({ kind: 'uniform', shape: [1000], dtype, low: -3, high: 3 }, 0) as Uint16Array;
  const decode = (fractionBits: number, bias: number) => (bits: number) =>
    bits &&
    (bits >> 15 ? -1 : 1) *
      (1 + (bits % 2 ** fractionBits) / 2 ** fractionBits) *
      2 ** (((bits & 0x7fff) >> fractionBits) - bias);
  const values = Array.from(bitsIn('float16'), decode(10, 15));
  expect(values).toEqual(Array.from(bitsIn('bfloat16'), decode(7, 127)));
  expect([Math.min(...values), Math.max(...values)]).toEqual([-3, 3 - 1 / 32]);
});
