import type { GaussianProcessKernel } from '@loglik/core';
import {
  CaseTable,
  around,
  withChoices,
  withRandomOnes,
  type Case,
  type Row,
  type Spec,
} from '../cases/case.js';
import {
  KERNEL_DTYPES,
  KERNEL_KINDS,
  STATIONARY_KINDS,
  farPoints,
  randomKernel,
  type KernelKind,
} from '../cases/kernels.js';
import { floats, generate, type Shape } from '../host-array.js';
import type { Random } from '../random.js';
import { Batch } from '../reference/batch.js';
import { kernelOf, pointsOf } from '../reference/kernel.js';
import { estimate, type Outcome } from '../reference/outcome.js';
import { arrayAt, type Delivery, type TestCall } from '../test-call.js';
import { plainOp } from '../tested-op.js';

function reference(call: TestCall): Outcome {
  const [a, b] = [arrayAt(call, 0), arrayAt(call, 1)];
  const [rows, columns, features] = [a.shape.at(-2)!, b.shape.at(-2)!, a.shape.at(-1)!];
  const kernel = kernelOf(call.operands[2] as GaussianProcessKernel, features);
  const batch = new Batch([a, 2], [b, 2]);
  const result = estimate([...batch.shape, rows, columns], a.dtype);
  const others = batch.items(b, 2).map((set) => pointsOf(set, columns, features));
  let at = 0;
  batch.items(a, 2).forEach((set, member) => {
    for (const x of pointsOf(set, rows, features)) {
      for (const y of others[member]!) {
        const { value, scale } = kernel(x, y);
        result.data[at] = value;
        result.scale[at++] = scale;
      }
    }
  });
  return { results: { result } };
}

/** `shape` is that of `a`. */
interface KernelSpec extends Spec {
  /** The shape of `b` without its last axis. Default: the batch of `a`, and 5 points. */
  others?: Shape;
  kernel?: KernelKind;
  delivery?: Delivery;
}

function build(spec: KernelSpec, random: Random): TestCall {
  const { shape, dtype, others = [...shape.slice(0, -2), 5], kernel = 'rbf', delivery } = spec;
  const features = shape.at(-1)!;
  const points = [shape, [...others, features]].map((each) => random.array(each, dtype, -2, 2));
  return { operands: [...points, randomKernel(kernel, features, random)], options: {}, delivery };
}

const chooseOptions = (choose: Random): Partial<KernelSpec> => ({
  kernel: choose.pick(KERNEL_KINDS),
  delivery: choose.pick([undefined, undefined, 'fresh', 'host']),
});

const pairs = (...list: [Shape, Shape][]): Row<KernelSpec>[] =>
  list.map(([shape, others]) => ({ shape, others }));
const ofEach = (kinds: readonly KernelKind[], shape: Shape): Row<KernelSpec>[] =>
  kinds.map((kernel) => ({ shape, kernel }));

function cases(): Case[] {
  return new CaseTable(KERNEL_DTYPES, build)
    .add('kernels', { quick: ofEach(KERNEL_KINDS, [4, 3]), default: ofEach(KERNEL_KINDS, [2, 37, 1]) })
    .add(
      'sweep',
      {
        quick: pairs(
          [[1, 1], [1]],
          [
            [3, 1, 2, 2],
            [2, 4],
          ],
          [[33, 8], [70]],
        ),
        default: pairs(
          ...around(4, 8, 16, 64, 256).map((count): [Shape, Shape] => [[9, 2], [count]]),
          [
            [301, 3, 2],
            [301, 4],
          ],
          [[7, 300], [9]],
          [[1, 3], [5000]],
          [[5000, 3], [1]],
          [[2, 6, 3], [4]],
        ),
        full: pairs([[600, 5], [700]]),
      },
      { with: chooseOptions },
    )
    .add('empty', { default: pairs([[0, 2], [3]], [[3, 2], [0]], [[0, 3, 2], [3]], [[3, 0], [4]]) })
    .add(
      'the same points',
      { default: ofEach(KERNEL_KINDS, [9, 2]) },
      { edit: ({ operands }) => (operands[1] = operands[0]!) },
    )
    .add(
      'far from the origin',
      { default: ofEach(STATIONARY_KINDS, [9, 2]) },
      { edit: (call) => [0, 1].forEach((place) => (call.operands[place] = farPoints(arrayAt(call, place)))) },
    )
    .add(
      'far apart',
      { default: ofEach(STATIONARY_KINDS, [40, 1]) },
      { edit: (call, { shape, dtype }) => (call.operands[0] = generate(shape, dtype, (i) => 1.3 ** i)) },
    )
    .add(
      'a point of NaN',
      { default: ofEach(STATIONARY_KINDS, [3, 1]) },
      { edit: (call) => (arrayAt(call, 0).data[1] = NaN) },
    ).cases;
}

export const kernelMatrix = plainOp('kernelMatrix', {
  dtypes: KERNEL_DTYPES,
  layout: 'points',
  reference,
  cases,
  smallest: { a: floats([2, 1], [0.5, -1]), b: floats([1, 1], [0.25]) },
  smallestKernel: { type: 'rbf' },
  randomCall: withChoices(build, chooseOptions, (choose, spec) => {
    const shape = [3, ...spec.shape].slice(-3);
    return { shape, others: [...withRandomOnes(choose, shape.slice(0, -2)), 1 + choose.below(9)] };
  }),
  tileCall: build,
});
