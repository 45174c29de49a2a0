import type { Dtype } from '@loglik/core';
import { fromValues, generate, type HostArray, type Shape } from '../host-array.js';
import { NUMBER_DTYPES, REAL_DTYPES, isInteger, lossDtype } from '../precision.js';
import type { Random } from '../random.js';
import { arrayAt, type TestCall } from '../test-call.js';
import {
  CaseTable,
  around,
  broadcasts,
  shapes,
  withRandomOnes,
  type Row,
  type Rows,
  type Spec,
} from './case.js';
import { plantBadLabels } from './labels.js';
import {
  addLossOptionCases,
  chooseLossOptions,
  everyReduction,
  spoilGradOutput,
  zeroDivisors,
  type LossSpec,
} from './loss.js';

export interface ElementwiseSpec extends LossSpec {
  /** Default: the input's dtype. */
  target?: Dtype;
  /** A shape, or the number itself. */
  weight?: Shape | number;
  /** Of every weight that is a tensor. Default: the input's dtype. */
  weightDtype?: Dtype;
}

/** What sets one elementwise loss's cases apart from another's. */
export interface ElementwiseForm {
  build(spec: ElementwiseSpec, random: Random): TestCall;
  chooseOptions(choose: Random, spec: ElementwiseSpec): Partial<ElementwiseSpec>;
  /** Targets that are out of range, as `dtype` holds them. */
  badTargets(dtype: Dtype): number[];
}

export function randomWeight(
  weight: Shape | number | undefined,
  { dtype, weightDtype = dtype }: ElementwiseSpec,
  random: Random,
): HostArray | number | undefined {
  if (typeof weight !== 'object') return weight;
  return random.array(weight, weightDtype, isInteger(weightDtype) ? 1 : 0.25, 4);
}

export function chooseWeight(choose: Random, { shape }: Spec): Shape | number | undefined {
  const broadcast = withRandomOnes(choose, shape).slice(choose.below(shape.length + 1));
  return choose.pick([undefined, undefined, undefined, 0.7, shape, shape.slice(-1), broadcast]);
}

export function chooseElementwiseOptions(choose: Random, spec: ElementwiseSpec): Partial<ElementwiseSpec> {
  const wide = lossDtype(spec.dtype);
  return {
    ...chooseLossOptions(choose, spec),
    target: choose.pick([undefined, undefined, wide, 'uint8', 'int32', 'int64']),
    weight: chooseWeight(choose, spec),
    weightDtype: choose.pick([undefined, wide]),
  };
}

/** Sizes on both sides of vector widths and tiles. */
const SWEEP: Rows<Spec> = {
  quick: shapes([], [7], [5, 13], [2, 3, 700], [20011]),
  default: shapes(...[1, 2, ...around(4, 16, 64, 256, 1024, 4096, 16384)].map((size) => [size]), [433, 301]),
  full: shapes([65536], [65537], [1200007], [1031, 1025]),
};

const weighted = (shape: Shape, ...weights: (Shape | number)[]): Row<ElementwiseSpec>[] =>
  weights.map((weight) => ({ shape, weight }));

/** Every pattern, then periods and runs that do and do not divide a vector or a tile. */
export const WEIGHT_PATTERNS: Rows<ElementwiseSpec> = {
  quick: [...weighted([37, 70], [70], [37, 1]), ...weighted([4, 3, 5], [3, 1], [4, 1, 5], 0.3)],
  default: [
    ...weighted([4, 3, 6], ...broadcasts([4, 3, 6]), [3, 6], [6], [1], []),
    ...[2, 3, 4, 8, 9, 32, 257, 1024].flatMap((columns) => {
      const rows = Math.floor(5000 / columns) | 1;
      return weighted([rows, columns], [columns], [rows, 1]);
    }),
    ...weighted([7, 3, 40, 41], [3, 1, 1], [7, 1, 40, 41]),
    ...weighted([3, 20001], [3, 1], [20001]),
    ...weighted([2, 3, 2, 3, 2, 3], [2, 1, 2, 1, 2, 1]),
  ],
  full: weighted([700, 703], [703], [700, 1]),
};

/** One shape within a tile and one over several, for cases that plant special values. */
const REGIMES: Rows<Spec> = { quick: shapes([9, 13]), default: shapes([70, 301]), full: shapes([1001, 301]) };

/** Makes the operands every pair of an input and a target. */
export function plantPairs(call: TestCall, inputs: number[], targets: number[]): void {
  const shape = [inputs.length, targets.length];
  call.operands = [
    generate(shape, arrayAt(call, 0).dtype, (i) => inputs[Math.floor(i / targets.length)]!),
    fromValues(shape, arrayAt(call, 1).dtype, targets),
  ];
}

/** Gives every third column a weight of 0, and values that a product with 0 would not remove. */
function spoilUnweighted(call: TestCall, { shape }: Spec): void {
  const [input, target] = [arrayAt(call, 0).data, arrayAt(call, 1).data];
  const weight = (call.options.weight as HostArray).data;
  for (let i = 0; i < input.length; i++) {
    if ((i % shape[1]!) % 3 !== 1) continue;
    weight[i % weight.length] = 0;
    input[i] = i % 2 === 0 ? NaN : Infinity;
    target[i] = i % 4 < 2 ? -1 : NaN;
    spoilGradOutput(call, i);
  }
}

/** The cases that every elementwise loss has. */
export function elementwiseTable(form: ElementwiseForm): CaseTable<ElementwiseSpec> {
  const table = new CaseTable(REAL_DTYPES, form.build);
  const { chooseOptions } = form;
  const row = { shape: [11, 7] };
  const plantBadTarget = (call: TestCall, { bad = 0 }: Spec & { bad?: number }): void =>
    plantBadLabels(call, form.badTargets(arrayAt(call, 1).dtype).at(bad)!);
  const badTargets = form.badTargets('float32').map((_, bad) => ({ ...row, bad }));
  addLossOptionCases(table, row, { shape: [0, 7] });
  return table
    .add('sweep', SWEEP, { with: chooseOptions })
    .add('weights', WEIGHT_PATTERNS, { with: chooseOptions })
    .add('target dtypes', { default: NUMBER_DTYPES.map((target) => ({ ...row, target })) })
    .add('weight dtypes', {
      default: NUMBER_DTYPES.map((weightDtype) => ({ ...row, weight: [7], weightDtype })),
    })
    .add('negative weight', { default: weighted(row.shape, -2) })
    .add('no elements', { default: everyReduction(weighted([3, 0], [3, 1], [0])) }, { dtypes: ['float32'] })
    .add('skipped terms hold NaN', REGIMES, {
      with: (choose, spec) => ({
        ...chooseLossOptions(choose, spec),
        weight: choose.pick([spec.shape, spec.shape.slice(1)]),
      }),
      edit: spoilUnweighted,
    })
    .add(
      'a weight of 0 skips every term',
      { default: everyReduction(weighted(row.shape, 0)) },
      { edit: (call) => (arrayAt(call, 0).data.fill(NaN), arrayAt(call, 1).data.fill(-1)) },
    )
    .add(
      'NaN input and target',
      { default: everyReduction([row]) },
      { edit: (call) => (arrayAt(call, 0).data[2] = arrayAt(call, 1).data[40] = NaN) },
    )
    .add(
      'long sum of equal terms',
      { default: shapes([300001]), full: shapes([2000003]) },
      {
        dtypes: ['float32'],
        edit: (call) => (arrayAt(call, 0).data.fill(0.75), arrayAt(call, 1).data.fill(1)),
      },
    )
    .add('bad target', REGIMES, {
      with: (choose, spec) => ({ ...chooseOptions(choose, spec), target: choose.pick([undefined, 'int32']) }),
      edit: plantBadTarget,
    })
    .add(
      'bad target of each kind',
      { default: badTargets },
      { with: chooseLossOptions, edit: plantBadTarget },
    )
    .add('bad target, divisor 0', zeroDivisors(row), { edit: plantBadTarget })
    .add(
      'bad target beyond 32 bits',
      { default: [{ ...row, target: 'int64' }] },
      { dtypes: ['float32'], edit: (call) => plantBadLabels(call, -(2 ** 32)) },
    )
    .add('a target of -0 is sound', { default: [row] }, { edit: (call) => plantBadLabels(call, -0) })
    .add(
      'a target is checked in the compute dtype',
      { default: [{ ...row, target: 'float64' }] },
      { edit: (call) => plantBadLabels(call, -1e-60) },
    );
}
