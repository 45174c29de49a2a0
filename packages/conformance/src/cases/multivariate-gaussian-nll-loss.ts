import { arrayAt, type Call } from '../call.js';
import type { Random } from '../random.js';
import { Table, shapes, type Case, type Row, type Rows } from './case.js';
import { addLossOptionCases, chooseLossOptions, everyReduction, lossCall, type LossSpec } from './loss.js';
import { plantFailures, randomTriangle, scaleMatrices } from './matrices.js';

/** `shape` is the input's. */
export interface MultivariateSpec extends LossSpec {
  shared?: boolean;
  jitter?: number;
  full?: boolean;
  onFailure?: 'throw' | 'nan';
  info?: boolean;
}

export function multivariateCall(spec: MultivariateSpec, random: Random): Call {
  const { shape, dtype, shared, jitter, full, onFailure, info } = spec;
  const n = shape.at(-1)!;
  const operands = [
    random.array(shape, dtype, -2, 2),
    random.array(shape, dtype, -2, 2),
    randomTriangle({ shape: shared ? [n, n] : [...shape, n], dtype }, random),
  ];
  return { ...lossCall(spec, random, shape.slice(0, -1), operands, { jitter, full, onFailure }), info };
}

export function chooseMultivariateOptions(choose: Random, spec: MultivariateSpec): Partial<MultivariateSpec> {
  return {
    ...chooseLossOptions(choose, spec),
    delivery: choose.pick([undefined, undefined, 'fresh', 'host']),
    jitter: choose.pick([undefined, 0.25]),
    full: choose.pick([undefined, true]),
    info: choose.pick([undefined, true]),
  };
}

const shared = (...list: number[][]): Row<MultivariateSpec>[] =>
  list.map((shape) => ({ shape, shared: true }));

const SWEEP: Rows<MultivariateSpec> = {
  quick: [...shapes([1], [6], [2, 3, 4], [3, 33], [70]), ...shared([5, 3], [2, 40, 9])],
  default: [
    ...shapes([300, 1], [67, 2], [2003, 4], [19, 8], [7, 16], [5, 17], [3, 32], [2, 64], [2, 65], [129]),
    ...shared([1, 4], [300, 1], [5003, 4], [33, 31], [64, 32], [130, 33], [3, 70], [9, 130]),
  ],
  full: [...shapes([8009, 3], [140, 33], [300]), ...shared([40009, 2], [300, 200])],
};

const FAILING = [...shapes([7, 3], [7, 40]), ...shared([4, 5])];

export function multivariateGaussianNllLossCases(): Case[] {
  const table = new Table(['float32', 'float64'], multivariateCall);
  const edit = (call: Call): void => plantFailures(arrayAt(call, 2), [-1, NaN, Infinity]);
  addLossOptionCases(table, { shape: [6, 3] }, { shape: [0, 3] });
  addLossOptionCases(table, { shape: [6, 3], shared: true }, { shape: [0, 3], shared: true });
  return table
    .add('sweep', SWEEP, { with: chooseMultivariateOptions })
    .add(
      'no dimensions',
      { default: everyReduction([...shapes([3, 0], [0]), ...shared([3, 0])]) },
      { with: { info: true } },
    )
    .add('determinant underflows', { default: shapes([2, 40]) }, { edit: (call) => scaleMatrices(call, -40) })
    .add('determinant overflows', { default: shapes([2, 40]) }, { edit: (call) => scaleMatrices(call, 40) })
    .add(
      'bad pivots',
      { quick: FAILING, default: everyReduction(FAILING) },
      { with: { onFailure: 'nan', info: true }, edit },
    )
    .add('bad pivots', { quick: FAILING, default: everyReduction(FAILING) }, { edit }).cases;
}
