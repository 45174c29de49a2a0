// A driver written against the first release of `@loglik/core/backend`. It must keep compiling and running as it is.
import type { Backend } from '@loglik/core';
import {
  type BlendPlan,
  type CholeskySolvePlan,
  type Driver,
  type GatherAxis,
  type GatherPlan,
  type GaussianNllLossPlan,
  type Kernels,
  type LogSoftmaxPlan,
  type MatmulOperand,
  type MatmulPlan,
  createBackend,
} from '@loglik/core/backend';

const numbers = (memory: ArrayBuffer): Float64Array => new Float64Array(memory);
const range = (length: number): number[] => Array.from({ length }, (_, i) => i);
const sum = (terms: number[]): number => terms.reduce((total, term) => total + term, 0);

function logSoftmax({ outer, classes, input, out }: LogSoftmaxPlan<ArrayBuffer>): void {
  for (const row of range(outer)) {
    const logits = [...numbers(input).subarray(row * classes, (row + 1) * classes)];
    const logSum = Math.log(sum(logits.map(Math.exp)));
    numbers(out).set(
      logits.map((logit) => logit - logSum),
      row * classes,
    );
  }
}

/** The unreduced loss with a number for the variance. */
function gaussianNllLoss({ size, input, target, variance, loss }: GaussianNllLossPlan<ArrayBuffer>): void {
  const v = variance as number;
  for (const i of range(size))
    numbers(loss!)[i] = (Math.log(v) + (numbers(input)[i]! - numbers(target)[i]!) ** 2 / v) / 2;
}

function offsets(axes: readonly GatherAxis[]): number[] {
  return axes.reduce(
    (starts, { size, stride }) => starts.flatMap((start) => range(size).map((i) => start + i * stride)),
    [0],
  );
}

function gather({ axes, summed, input, out }: GatherPlan<ArrayBuffer>): void {
  numbers(out).set(
    offsets(axes).map((start) => sum(offsets(summed).map((step) => numbers(input)[start + step]!))),
  );
}

function entryOf({ memory, adjoint, triangle }: MatmulOperand<ArrayBuffer>, rows: number, columns: number) {
  return (matrix: number, i: number, j: number): number => {
    const [row, column, width] = adjoint ? [j, i, rows] : [i, j, columns];
    const isUnused = triangle === 'lower' ? column > row : triangle === 'upper' && column < row;
    return isUnused ? 0 : numbers(memory)[matrix * rows * columns + row * width + column]!;
  };
}

function matmul({
  batch,
  rows,
  columns,
  depth,
  left,
  right,
  accumulate,
  out,
}: MatmulPlan<ArrayBuffer>): void {
  const [a, b, c] = [entryOf(left, rows, depth), entryOf(right, depth, columns), numbers(out)];
  let at = 0;
  for (const m of range(batch))
    for (const i of range(rows))
      for (const j of range(columns)) {
        c[at] = (accumulate ? c[at]! : 0) + sum(range(depth).map((p) => a(m, i, p) * b(m, p, j)));
        at++;
      }
}

function blend({ batch, n, lower, diagonal, upper, input, out }: BlendPlan<ArrayBuffer>): void {
  const x = numbers(input).slice();
  for (const m of range(batch))
    for (const i of range(n))
      for (const j of range(n)) {
        const [direct, mirrored] = i > j ? lower : i === j ? diagonal : upper;
        const at = (m * n + i) * n + j;
        numbers(out)[at] = (direct && direct * x[at]!) + (mirrored && mirrored * x[(m * n + j) * n + i]!);
      }
}

function choleskySolve({
  batch,
  n,
  upper,
  columns,
  passes,
  factor,
  rhs,
  out,
}: CholeskySolvePlan<ArrayBuffer>): void {
  const lower = entryOf({ memory: factor, adjoint: upper, triangle: 'full' }, n, n);
  const x = numbers(out);
  x.set(numbers(rhs).subarray(0, batch * n * columns));
  for (const m of range(batch))
    for (const column of range(columns)) {
      const at = (i: number): number => (m * n + i) * columns + column;
      const substitute = (order: number[], entry: (i: number, j: number) => number): void =>
        order.forEach((i, done) => {
          x[at(i)] =
            (x[at(i)]! - sum(order.slice(0, done).map((j) => entry(i, j) * x[at(j)]!))) / entry(i, i);
        });
      if (passes !== 'adjoint') substitute(range(n), (i, j) => lower(m, i, j));
      if (passes !== 'forward') substitute(range(n).reverse(), (i, j) => lower(m, j, i));
    }
}

/** Names every kernel that the release had, and no other. */
const kernels: Kernels<ArrayBuffer> = {
  logSoftmax,
  gaussianNllLoss,
  gather,
  matmul,
  blend,
  choleskySolve,
  nllLoss: 'unsupported',
  crossEntropy: 'unsupported',
  logSoftmaxBackward: 'unsupported',
  focalLoss: 'unsupported',
  cholesky: 'unsupported',
  choleskyInverse: 'unsupported',
  convert: 'unsupported',
  multivariateResidual: 'unsupported',
  multivariateLoss: 'unsupported',
  multivariateGradient: 'unsupported',
  multivariateCovarianceGradient: 'unsupported',
};

/** It holds 16-bit tensors, so that a call can ask to widen one, but computes in float64 alone. */
export function createReleased(): Backend {
  const driver: Driver<ArrayBuffer> = {
    name: 'released',
    info: { device: 'JavaScript', engine: 'loops', maxTensorBytes: 2 ** 30 },
    dtypes: ['float16', 'float32', 'float64', 'int32'],
    defaultDtype: 'float64',
    kernels,
    maxIdleBytes: 2 ** 24,
    allocate: (bytes) => new ArrayBuffer(bytes),
    free() {},
    upload: (memory, bytes) => new Uint8Array(memory).set(bytes),
    read: (memory, bytes, done) => done(memory.slice(0, bytes)),
    async sync() {},
    dispose() {},
  };
  return createBackend(driver);
}
