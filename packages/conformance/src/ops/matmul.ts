import {
  CaseTable,
  around,
  broadcasts,
  defined,
  withChoices,
  withRandomOnes,
  type Case,
  type Row,
  type Rows,
  type Spec,
} from '../cases/case.js';
import { scaleOperand } from '../cases/matrices.js';
import { floats, generate, type HostArray, type Shape } from '../host-array.js';
import { FLOAT_DTYPES, REAL_DTYPES, isComplex } from '../precision.js';
import type { Random } from '../random.js';
import { Batch } from '../reference/batch.js';
import { estimate, type Outcome } from '../reference/outcome.js';
import { product, setPart, type Dense } from '../reference/product.js';
import { arrayAt, type Delivery, type TestCall } from '../test-call.js';
import { plainOp } from '../tested-op.js';

/** A matrix's rows or its columns, each as a run of real numbers. */
function linesOf(array: HostArray, values: Float64Array, byColumn: boolean, isConjugate: boolean): Dense {
  const [height, width] = [array.shape.at(-2)!, array.shape.at(-1)!];
  const parts = isComplex(array.dtype) ? 2 : 1;
  const data = new Float64Array(values.length);
  for (let i = 0, from = 0; i < height; i++) {
    for (let j = 0; j < width; j++, from += parts) {
      const to = byColumn ? (j * height + i) * parts : from;
      data[to] = values[from]!;
      if (parts === 2) data[to + 1] = isConjugate ? -values[from + 1]! : values[from + 1]!;
    }
  }
  return { rows: byColumn ? width : height, columns: (byColumn ? height : width) * parts, data };
}

/** Two real lines for each complex one: those that give a product's real part and its imaginary part. */
function realAndImaginary({ rows, columns, data }: Dense): Dense {
  const result = new Float64Array(2 * data.length);
  for (let row = 0; row < rows; row++) {
    for (let from = row * columns, to = 2 * from; from < (row + 1) * columns; from += 2, to += 2) {
      result[to] = result[to + columns + 1] = data[from]!;
      result[to + 1] = -data[from + 1]!;
      result[to + columns] = data[from + 1]!;
    }
  }
  return { rows: 2 * rows, columns, data: result };
}

function reference(call: TestCall): Outcome {
  const [a, b] = [arrayAt(call, 0), arrayAt(call, 1)];
  const { transposeA = false, transposeB = false } = call.options;
  const batch = new Batch([a, 2], [b, 2]);
  const shape = [...batch.shape, a.shape.at(transposeA ? -1 : -2)!, b.shape.at(transposeB ? -2 : -1)!];
  const result = estimate(shape, a.dtype);
  const rights = batch.items(b, 2);
  batch.items(a, 2).forEach((left, member) => {
    const rows = linesOf(a, left, transposeA, transposeA);
    const columns = linesOf(b, rights[member]!, !transposeB, transposeB);
    setPart(result, member, product(rows, isComplex(a.dtype) ? realAndImaginary(columns) : columns));
  });
  return { results: { result } };
}

/** `shape` is the product's. */
interface MatmulSpec extends Spec {
  depth?: number;
  /** Default: the product's batch. */
  batchA?: Shape;
  batchB?: Shape;
  transposeA?: boolean;
  transposeB?: boolean;
  delivery?: Delivery;
}

function build(spec: MatmulSpec, random: Random): TestCall {
  const { shape, dtype, transposeA, transposeB, delivery } = spec;
  const [batch, rows, columns] = [shape.slice(0, -2), shape.at(-2)!, shape.at(-1)!];
  const { depth = columns, batchA = batch, batchB = batch } = spec;
  const operands = [
    random.array([...batchA, ...(transposeA ? [depth, rows] : [rows, depth])], dtype, -1, 1),
    random.array([...batchB, ...(transposeB ? [columns, depth] : [depth, columns])], dtype, -1, 1),
  ];
  return { operands, options: defined({ transposeA, transposeB }), delivery };
}

const chooseOptions = (choose: Random): Partial<MatmulSpec> => ({
  transposeA: choose.pick([undefined, false, true, true]),
  transposeB: choose.pick([undefined, false, true, true]),
  delivery: choose.pick([undefined, undefined, undefined, 'fresh', 'host']),
});

const chooseSizes = (choose: Random, { shape }: Spec): Partial<MatmulSpec> => ({
  shape: [...shape.slice(0, -1), choose.below(20)],
  depth: choose.below(40),
  batchA: withRandomOnes(choose, shape.slice(0, -2)),
  batchB: withRandomOnes(choose, shape.slice(choose.below(2), -2)),
});

/** Each is a batch, then rows, depth and columns. */
const sizes = (...list: number[][]): Row<MatmulSpec>[] =>
  list.map((each) => ({ shape: each.toSpliced(-2, 1), depth: each.at(-2)! }));

const everyLayout = (rows: Row<MatmulSpec>[]): Row<MatmulSpec>[] =>
  rows.flatMap((row) =>
    [false, true].flatMap((transposeA) =>
      [false, true].map((transposeB) => ({ ...row, transposeA, transposeB })),
    ),
  );

/** Strides that are odd, and strides that are multiples of 16 bytes while tiles are left partly filled. */
const LAYOUTS: Rows<MatmulSpec> = {
  quick: everyLayout(sizes([2, 3, 4], [37, 19, 35], [72, 40, 56])),
  default: everyLayout(
    sizes([1, 1, 1], [64, 64, 64], [131, 33, 67], [136, 72, 144], [3, 24, 16, 40], [3, 17, 9, 19]),
  ),
  full: everyLayout(sizes([264, 200, 520], [259, 131, 261], [3, 136, 136, 264])),
};

const TILES: Rows<MatmulSpec> = {
  quick: sizes([130, 70, 129], [264, 24, 136]),
  default: sizes(
    ...around(16, 32, 64, 128, 256).flatMap((size) => [
      [size, 24, 40],
      [24, size, 40],
      [40, 24, size],
    ]),
    ...around(16, 32, 128).map((size) => [size, size, size]),
    [256, 64, 256],
    [257, 17, 258],
    [40, 520, 48],
    [70, 1031, 18],
    [1100, 8, 72],
    [72, 8, 1100],
  ),
  full: sizes([512, 256, 512], [513, 130, 515], [1288, 72, 1160], [200, 2056, 136], [4100, 40, 264]),
};

const THIN: Rows<MatmulSpec> = {
  quick: [...everyLayout(sizes([70, 45, 1], [1, 45, 70])), ...sizes([301, 20, 10], [33, 1, 35])],
  default: [
    ...everyLayout(sizes([264, 520, 1], [1, 520, 264], [1, 301, 1], [2003, 16, 3], [4, 64, 1032])),
    ...sizes(
      ...[2, 4, 5, 8, 9, 10, 16, 17].flatMap((few) => [
        [520, 72, few],
        [few, 67, 301],
      ]),
    ),
    ...sizes([20011, 3, 1], [1, 3, 20011], [5003, 1, 2], [3, 130, 257, 1], [3, 1, 257, 130]),
  ],
  full: everyLayout(sizes([1031, 1033, 1], [1, 2048, 1024], [70001, 16, 10])),
};

const DEEP: Rows<MatmulSpec> = {
  quick: sizes([3, 5003, 2], [10, 2056, 24]),
  default: [
    ...everyLayout(sizes([1, 20011, 1], [8, 4104, 16], [5, 4099, 7])),
    ...sizes([3, 4, 3001, 5], [33, 2500, 34], [64, 2048, 64], [2, 70001, 1]),
  ],
  full: everyLayout(sizes([2, 300001, 3], [72, 8200, 40])),
};

const SMALL_BATCHES: Rows<MatmulSpec> = {
  quick: sizes([67, 3, 3, 3], [2, 9, 4, 4, 4], [19, 8, 8, 8], [5, 7, 2, 1]),
  default: [
    ...everyLayout(sizes([131, 4, 4, 4], [35, 5, 3, 7], [9, 16, 16, 16])),
    ...sizes(
      [2003, 1, 1, 1],
      [2003, 2, 2, 2],
      [301, 1, 9, 1],
      [301, 6, 6, 1],
      [67, 9, 9, 9],
      [19, 32, 32, 32],
    ),
    ...sizes([5, 33, 33, 33], [5, 64, 64, 64], [67, 3, 130, 3]),
  ],
  full: sizes([70001, 2, 3, 2], [1201, 16, 16, 16], [270, 40, 24, 48]),
};

/** Matrices of 3 by 3 leave a 16-bit result's members at odd offsets. */
const pair = (
  batch: Shape,
  batchA: Shape,
  batchB: Shape,
  [rows, depth, columns] = [3, 5, 3],
): Row<MatmulSpec> => ({
  shape: [...batch, rows!, columns!],
  depth,
  batchA,
  batchB,
});

const BROADCASTS: Rows<MatmulSpec> = {
  quick: [...everyLayout([pair([5], [5], [])]), pair([5], [], [5]), pair([3, 5], [3, 1], [5])],
  default: [
    ...broadcasts([2, 3]).flatMap((a) => broadcasts([2, 3]).map((b) => pair([2, 3], a, b))),
    ...everyLayout([pair([5, 3], [5, 1], [3]), pair([3, 2, 5], [3, 1, 5], [2, 1])]),
    pair([3, 2, 5], [2, 1], [3, 1, 5], [2, 4, 4]),
    pair([2, 3, 2, 3], [2, 1, 2, 1], [3, 1, 3]),
    pair([1, 1], [], [1, 1]),
    ...[
      [40, 24, 72],
      [35, 17, 33],
      [2, 3001, 3],
      [70, 33, 1],
    ].flatMap((each) =>
      [
        [[3], []],
        [[], [3]],
        [[3, 1], [2]],
        [[2, 1], [3]],
      ].map(([a, b]) => pair([...a!.slice(0, 1), ...b!], a!, b!, each as [number, number, number])),
    ),
    pair([2003], [], [2003], [2, 2, 2]),
  ],
};

const EMPTY: Rows<MatmulSpec> = {
  quick: sizes([3, 0, 5]),
  default: [
    ...everyLayout(sizes([3, 0, 3], [0, 4, 3], [3, 4, 0])),
    ...sizes([0, 0, 0], [0, 3, 4, 5], [3, 72, 0, 136], [70, 0, 1]),
    pair([0], [1], [0]),
    pair([2, 0], [2, 1], [0]),
    pair([3, 2], [3, 1], [2], [3, 0, 3]),
    pair([3], [3], [], [3, 0, 3]),
  ],
};

const REGIMES: Rows<MatmulSpec> = {
  quick: sizes([5, 3, 3, 3], [37, 19, 35], [72, 40, 56]),
  default: [
    ...everyLayout(sizes([2, 19, 21, 18], [40, 24, 40], [70, 45, 1], [1, 45, 70])),
    ...sizes([136, 72, 144], [5, 4099, 7], [301, 21, 3]),
  ],
};

/**
 * Spoils the ends of lines, which a kernel that pads a tile by reading on, and multiplying by 0, spreads to their
 * neighbours.
 */
function plantNonFinite(call: TestCall): void {
  for (const place of [0, 1]) {
    const { shape, dtype, data } = arrayAt(call, place);
    const [height, width] = [shape.at(-2)!, shape.at(-1)!];
    const isByRow = place === 0 ? !call.options.transposeA : call.options.transposeB;
    const [lines, depth] = isByRow ? [height, width] : [width, height];
    const spoil = (line: number, term: number, value: number): void => {
      const at = isByRow ? line * width + term : term * width + line;
      data[isComplex(dtype) ? 2 * at : at] = value;
    };
    if (lines < 3) continue;
    spoil(1, 0, place === 0 ? NaN : -Infinity);
    spoil(lines - 1, depth - 1, place === 0 ? Infinity : NaN);
  }
}

/** Every sum is exact in float32, and passes far beyond where 16 bits would stop counting or overflow. */
function plantRiseAndFall(call: TestCall, { dtype, depth }: MatmulSpec): void {
  const [a, b] = [arrayAt(call, 0), arrayAt(call, 1)];
  call.operands = [
    generate(a.shape, dtype, (i) => (i % depth! <= 0.55 * depth! ? 65 : -65)),
    generate(b.shape, dtype, (i) => 1 + (i % 3)),
  ];
}

function cases(): Case[] {
  const options = { with: chooseOptions };
  return new CaseTable(FLOAT_DTYPES, build)
    .add('layouts', LAYOUTS, options)
    .add('tiles', TILES, options)
    .add('thin', THIN, options)
    .add('deep', DEEP, options)
    .add('small batches', SMALL_BATCHES, options)
    .add('broadcast', BROADCASTS, options)
    .add('empty', EMPTY, options)
    .add('not finite', REGIMES, { ...options, edit: plantNonFinite })
    .add(
      'sums beyond 16 bits',
      { quick: sizes([2, 2056, 3]), default: sizes([8, 2056, 8], [40, 1024, 1], [33, 1031, 17]) },
      { dtypes: ['float16', 'bfloat16'], edit: plantRiseAndFall },
    )
    .add(
      'overflow',
      { default: REGIMES.quick },
      {
        dtypes: ['float16'],
        edit: (call) => [0, 1].forEach((place) => scaleOperand(call, 8, place)),
      },
    )
    .add(
      'tiny by huge',
      { default: REGIMES.quick },
      {
        dtypes: REAL_DTYPES.filter((dtype) => dtype !== 'float16'),
        edit: (call) => [-90, 90].forEach((exponent, place) => scaleOperand(call, exponent, place)),
      },
    ).cases;
}

export const matmul = plainOp('matmul', {
  dtypes: FLOAT_DTYPES,
  layout: 'matrices',
  reference,
  cases,
  smallest: { a: floats([1, 2], [0.5, -1]), b: floats([2, 1], [1, -2]) },
  randomCall: withChoices(build, chooseOptions, chooseSizes),
  tileCall: build,
});
