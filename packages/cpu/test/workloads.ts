import type { Backend } from '@loglik/cpu';

const count = (shape: number[]) => shape.reduce((a, b) => a * b, 1);

function make(k: Backend, shape: number[], value: (i: number) => number, dtype = 'float32') {
  const data = Float32Array.from({ length: count(shape) * (dtype === 'complex64' ? 2 : 1) }, (_, i) =>
    value(i),
  );
  return k.tensor(data, { shape, dtype });
}

const noise = (i: number) => Math.sin(i * i);
export const values = (k: Backend, shape: number[], dtype?: string) => make(k, shape, noise, dtype);
const variances = (k: Backend, shape: number[]) => make(k, shape, (i) => 1.5 + noise(i));
export const labels = (k: Backend, shape: number[], classes: number) =>
  make(k, shape, (i) => (i * 7) % classes, 'int32');

/** A dominant diagonal makes each both a factor and a positive definite matrix. */
export function matrices(k: Backend, batch: number, n: number, dtype = 'float32') {
  const parts = dtype === 'complex64' ? 2 : 1;
  return make(
    k,
    [batch, n, n],
    (i) => noise(i) / n + ((i % (n * n * parts)) % ((n + 1) * parts) ? 0 : 3),
    dtype,
  );
}

/** Each makes its inputs and returns the call. Together they reach every way in which work is split. */
export const WORKLOADS: Record<string, (k: Backend) => () => unknown> = {
  nllLoss: (k) => k.nllLossWithGrad.bind(k, values(k, [30_000, 7]), labels(k, [30_000], 7)),
  'crossEntropy, short rows': (k) =>
    k.crossEntropyWithGrad.bind(k, values(k, [9001, 30]), labels(k, [9001], 30)),
  'crossEntropy, long rows': (k) =>
    k.crossEntropyWithGrad.bind(k, values(k, [37, 9001], 'bfloat16'), labels(k, [37], 9001)),
  'crossEntropy, NCHW': (k) =>
    k.crossEntropyWithGrad.bind(k, values(k, [3, 19, 5001]), labels(k, [3, 5001], 19), { axis: 1 }),
  focalLoss: (k) => k.focalLossWithGrad.bind(k, values(k, [3001, 80]), labels(k, [3001], 80)),
  binaryCrossEntropy: (k) =>
    k.binaryCrossEntropyWithGrad.bind(k, values(k, [3001, 30]), labels(k, [3001, 30], 2), {
      weight: variances(k, [30]),
    }),
  logSumExp: (k) => k.logSumExp.bind(k, values(k, [9001, 30])),
  'gaussianNllLoss, a variance a row': (k) =>
    k.gaussianNllLossWithGrad.bind(k, values(k, [9001, 30]), variances(k, [9001, 30]), variances(k, [9001])),
  'gaussianNllLoss, a variance a column': (k) =>
    k.gaussianNllLossWithGrad.bind(k, values(k, [9001, 30]), variances(k, [9001, 30]), variances(k, [1, 30])),
  'cholesky, small': (k) => k.cholesky.bind(k, matrices(k, 1001, 9)),
  'cholesky, large': (k) => k.cholesky.bind(k, matrices(k, 1, 601)),
  'choleskyInverse, large': (k) => k.choleskyInverse.bind(k, matrices(k, 1, 601)),
  'choleskyInverse, a few complex': (k) => k.choleskyInverse.bind(k, matrices(k, 3, 203, 'complex64')),
  choleskySolve: (k) => k.choleskySolve.bind(k, values(k, [1, 301, 250]), matrices(k, 1, 301)),
  choleskySolveBackward: (k) =>
    k.choleskySolveBackward.bind(k, values(k, [50, 9, 70]), values(k, [50, 9, 70]), matrices(k, 1, 9)),
  'multivariateGaussianNllLoss, shared': (k) =>
    k.multivariateGaussianNllLossWithGrad.bind(
      k,
      values(k, [20_001, 5]),
      variances(k, [20_001, 5]),
      matrices(k, 1, 5).reshape([5, 5]),
    ),
};
