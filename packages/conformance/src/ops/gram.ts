import type { Dtype } from '@loglik/core';
import {
  CaseTable,
  broadcasts,
  defined,
  withChoices,
  withRandomOnes,
  type Case,
  type Rows,
} from '../cases/case.js';
import {
  NO_POINTS,
  POINT_DTYPES,
  POINT_REGIMES,
  POINT_SWEEP,
  moveFarFromZero,
  randomPoints,
  type PointSpec,
} from '../cases/points.js';
import { floats, type HostArray, type Shape } from '../host-array.js';
import { NUMBER_DTYPES, isInteger, round } from '../precision.js';
import type { Random } from '../random.js';
import { Batch } from '../reference/batch.js';
import { estimate, type Outcome } from '../reference/outcome.js';
import { product, setPart, transposed } from '../reference/product.js';
import { arrayAt, type Delivery, type TestCall } from '../test-call.js';
import { plainOp } from '../tested-op.js';

function reference(call: TestCall): Outcome {
  const x = arrayAt(call, 0);
  const { mean } = call.options;
  const weight = call.options.weight as HostArray | undefined;
  const n = x.shape.at(-1)!;
  const batch = new Batch([x, 2], [weight, 1], [mean, 1]);
  const result = { ...estimate([...batch.shape, n, n], x.dtype), hermitian: true };
  const weights = weight && batch.items(weight, 1);
  batch.centred(x, mean).forEach((points, member) => {
    const columns = transposed(points);
    const weightAt = (at: number): number => weights?.[member]![at % points.rows] ?? 1;
    const counted = columns.data.map((value, at) => (weightAt(at) === 0 ? 0 : value));
    const weighted = counted.map((value, at) => value * weightAt(at));
    setPart(result, member, product({ ...columns, data: weighted }, { ...columns, data: counted }));
  });
  return { results: { result } };
}

interface GramSpec extends PointSpec {
  /** The weights' batch, if there are weights. */
  weight?: Shape;
  /** Default: that of the points. */
  weightDtype?: Dtype;
  delivery?: Delivery;
}

function build(spec: GramSpec, random: Random): TestCall {
  const { shape, weightDtype = spec.dtype, delivery } = spec;
  const [x, mean] = randomPoints(spec, random);
  const least = isInteger(weightDtype) ? 0 : 0.25;
  const weight = spec.weight && random.array([...spec.weight, shape.at(-2)!], weightDtype, least, 3);
  return { operands: [x], options: defined({ weight, mean }), delivery };
}

function chooseOptions(choose: Random, { shape }: GramSpec): Partial<GramSpec> {
  const batch = shape.slice(0, -2);
  return {
    weight: choose.pick([undefined, [], batch, batch]),
    mean: choose.pick([undefined, [], batch, batch]),
    delivery: choose.pick([undefined, undefined, undefined, 'fresh', 'host']),
  };
}

const chooseBatches = (choose: Random, { shape }: GramSpec): Partial<GramSpec> => ({
  shape: [...withRandomOnes(choose, shape.slice(0, -2)), choose.below(50), shape.at(-1)!],
});

const BROADCASTS: Rows<GramSpec> = {
  quick: [
    { shape: [37, 5], weight: [3], mean: [3] },
    { shape: [2, 1, 37, 5], weight: [3], mean: [2, 1] },
  ],
  default: [
    ...broadcasts([2, 3]).flatMap((batch) =>
      broadcasts([2, 3]).flatMap((other, i) => [
        { shape: [...batch, 19, 3], weight: other, mean: i % 2 ? batch : undefined },
        { shape: [...batch, 19, 3], mean: other, weight: i % 2 ? undefined : batch },
      ]),
    ),
    { shape: [300, 64], weight: [3], mean: [3] },
    { shape: [3001, 2], weight: [5], mean: [5] },
    { shape: [5, 3], weight: [0] },
    { shape: [0, 3], mean: [2] },
  ],
};

/** Gives every third row, and the last, a weight of 0 and values that a product with 0 would not remove. */
function plantSkippedRows(call: TestCall, { shape }: GramSpec): void {
  const weights = (call.options.weight as HostArray).data;
  const n = shape.at(-1)!;
  for (let row = 0; row < weights.length; row++) {
    if (row % 3 !== 0 && row < weights.length - 1) continue;
    weights[row] = row % 2 ? -0 : 0;
    arrayAt(call, 0).data.fill(row % 4 ? NaN : Infinity, row * n, (row + 1) * n);
  }
}

function plantNegativeWeights(call: TestCall): void {
  const { dtype, data } = call.options.weight as HostArray;
  data.forEach((weight, row) => (data[row] = round(dtype, weight - 2)));
}

function cases(): Case[] {
  const weighted = (choose: Random, spec: GramSpec) => ({
    ...chooseOptions(choose, spec),
    weight: spec.shape.slice(0, -2),
  });
  return new CaseTable(POINT_DTYPES, build)
    .add('sweep', POINT_SWEEP, { with: chooseOptions })
    .add('plain', POINT_REGIMES)
    .add('broadcast', BROADCASTS)
    .add('empty', NO_POINTS, { with: chooseOptions })
    .add('weights', {
      default: NUMBER_DTYPES.map((weightDtype) => ({ shape: [37, 5], weight: [2], weightDtype })),
    })
    .add('skipped rows hold NaN', POINT_REGIMES, { with: weighted, edit: plantSkippedRows })
    .add('negative weights', POINT_REGIMES, { with: weighted, edit: plantNegativeWeights })
    .add('far from 0', POINT_REGIMES, {
      with: (choose, spec) => ({ ...chooseOptions(choose, spec), mean: [] }),
      edit: moveFarFromZero,
    })
    .add('NaN in one column', POINT_REGIMES, {
      with: chooseOptions,
      edit: (call, { shape }) => (arrayAt(call, 0).data[shape.at(-1)!] = NaN),
    }).cases;
}

export const gram = plainOp('gram', {
  dtypes: POINT_DTYPES,
  layout: 'matrices',
  reference,
  cases,
  smallest: { x: floats([1, 2], [0.5, -1]) },
  smallestOptions: { weight: floats([1], [2]), mean: floats([2], [1, 0.5]) },
  randomCall: withChoices(build, chooseOptions, chooseBatches),
  tileCall: (spec, random) => build({ ...spec, weight: [], mean: [] }, random),
});
