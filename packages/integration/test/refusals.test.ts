import { createRequire } from 'node:module';
import { LoglikError, createCpu } from '@loglik/cpu';
import { afterAll, expect, test } from 'vitest';
import { expectRefusal, f32, untyped } from './helpers.js';

// Core checks every argument before a backend sees it, so one backend stands for all.
const k = await createCpu();
afterAll(() => k.dispose());

const X = f32([1, 2, 3, 4, 5, 6], [2, 3]);
const LABELS = [0, 1];
const A = f32([2, 0, 0, 2], [2, 2]);
const zeros = (...shape: number[]) => ({ data: new Float32Array(shape.reduce((a, b) => a * b, 1)), shape });
const complex = { ...f32([1, 0, 1, 0], [2]), dtype: 'complex64' };

/** A method, its arguments, and what the message must name besides the method. */
const REFUSALS: [method: string, args: unknown[], ...words: string[]][] = [
  ['nllLoss', [], 'input', 'undefined'],
  ['nllLoss', [X], 'target', 'undefined'],
  ['nllLoss', ['abc', LABELS], 'input', '"abc"'],
  ['nllLoss', [[[1, 2], [3]], LABELS], 'input[1]', 'ragged'],
  [
    'nllLoss',
    [
      [
        [1, 2],
        [3, '4'],
      ],
      LABELS,
    ],
    'input[1][1]',
    'number',
  ],
  ['nllLoss', [[Float32Array.of(1), Float64Array.of(1)], LABELS], 'input[1]'],
  ['nllLoss', [f32([1, 2, 3], [2, 2]), LABELS], 'input', '[2, 2]', 'length 4', 'got 3'],
  ['nllLoss', [f32([1, 2, 3, 4, 5], [2, 2]), LABELS], 'input', 'offset'],
  ['nllLoss', [{ data: X.data }, LABELS], 'input.shape'],
  ['nllLoss', [{ ...X, dtype: 'float8' }, LABELS], 'input.dtype', 'float8'],
  ['nllLoss', [{ data: () => {}, dataId: {}, shape: [2, 3] }, LABELS], '@loglik/tfjs'],
  ['nllLoss', [Int32Array.of(1, 2), 0], 'input', 'int32'],
  ['nllLoss', [complex, 0], 'input', 'complex64'],
  ['nllLoss', [1, 0], 'input', 'class axis'],
  ['nllLoss', [X, [0, 1, 2]], 'target', '[2]', '[3]', 'axis: 0'],
  ['nllLoss', [zeros(2, 3, 4, 5), zeros(2, 4, 5)], 'target', 'axis: 1'],
  ['nllLoss', [X, [0, 1.5]], 'target', '1.5', 'whole'],
  ['nllLoss', [X, [0, NaN]], 'target', 'NaN'],
  ['nllLoss', [X, k.tensor(f32(LABELS))], 'target', 'float32', 'int32'],
  ['nllLoss', [X, LABELS, 'sum'], 'options', '"sum"'],
  ['nllLoss', [X, LABELS, { ignore_index: 0 }], 'ignore_index', 'use ignoreIndex'],
  ['nllLoss', [X, LABELS, { dim: 1 }], 'use axis'],
  ['nllLoss', [X, LABELS, { labelSmoothing: 0.1 }], 'labelSmoothing', 'unknown'],
  ['nllLoss', [X, LABELS, { gradOutput: 2 }], 'gradOutput', 'unknown'],
  ['nllLoss', [X, LABELS, { reduction: 'avg' }], 'reduction', "'mean'", '"avg"'],
  ['nllLoss', [X, LABELS, { emptyMean: 0 }], 'emptyMean', "'zero'"],
  ['nllLoss', [X, LABELS, { axis: 2 }], 'axis', '-2 to 1', 'got 2'],
  ['nllLoss', [X, LABELS, { axis: 0.5 }], 'axis', '0.5'],
  ['nllLoss', [X, LABELS, { ignoreIndex: '1' }], 'ignoreIndex', '"1"'],
  ['nllLoss', [X, LABELS, { weight: [1, 1] }], 'weight', '[3]', '[2]'],
  ['nllLoss', [A, LABELS, { weight: complex }], 'weight', 'real'],
  ['nllLoss', [X, LABELS, { normalizer: 2, reduction: 'sum' }], 'normalizer', "'mean'"],
  ['nllLoss', [X, LABELS, { normalizer: [1, 2] }], 'normalizer', 'one element'],
  ['nllLossBackward', [X, LABELS, undefined], 'target'],
  ['nllLossBackward', [[1, 1], X, LABELS], 'gradOutput', '[]', '[2]'],
  ['nllLossWithGrad', [X, LABELS, { reduction: 'none', gradOutput: [1, 1, 1] }], 'gradOutput', '[2]', '[3]'],
  ['crossEntropy', [X, LABELS, { label_smoothing: 0.1 }], 'use labelSmoothing'],
  ['crossEntropy', [X, LABELS, { labelSmoothing: 1.5 }], 'labelSmoothing', '0 to 1', '1.5'],
  ['crossEntropy', [X, LABELS, { labelSmoothing: NaN }], 'labelSmoothing', 'NaN'],
  ['crossEntropy', [X, zeros(2, 2)], 'target', 'probabilities'],
  ['crossEntropy', [X, X, { ignoreIndex: 0 }], 'ignoreIndex', 'probabilities'],
  ['logSoftmax', [X, { reduction: 'sum' }], 'reduction', 'unknown'],
  ['logSoftmaxBackward', [A, X], 'gradOutput', '[2, 3]', '[2, 2]'],
  ['logSoftmaxBackward', [Float64Array.of(1), Float32Array.of(1)], 'gradOutput', 'float64', 'float32'],
  ['focalLoss', [X, [0, 1, 2]], 'target', '[3]'],
  ['focalLoss', [X, LABELS, { alpha: 1.5 }], 'alpha', '1.5'],
  ['focalLoss', [X, LABELS, { alpha: -0.5 }], 'alpha', '-0.5'],
  ['focalLoss', [X, LABELS, { gamma: -1 }], 'gamma', '-1'],
  ['focalLoss', [X, LABELS, { gamma: Infinity }], 'gamma', 'Infinity'],
  ['focalLoss', [X, LABELS, { numClasses: 4 }], 'numClasses', '3', '4'],
  ['focalLoss', [X, LABELS, { ignoreIndex: -1 }], 'ignoreIndex', 'backgroundIndex'],
  ['focalLoss', [X, X, { numClasses: 2 }], 'numClasses', 'labels'],
  ['focalLoss', [X, X, { ignoreIndex: -2 }], 'ignoreIndex', 'labels'],
  ['focalLoss', [X, X, { backgroundIndex: -1 }], 'backgroundIndex', 'labels'],
  ['gaussianNllLoss', [X, X], 'variance', 'undefined'],
  ['gaussianNllLoss', [X, X, -0.5], 'variance', '-0.5'],
  ['gaussianNllLoss', [X, X, [1, 1, 1]], 'variance', '[3]'],
  ['gaussianNllLoss', [zeros(3, 1), zeros(3), 1], 'target', '[3, 1]', '[3]'],
  ['gaussianNllLoss', [X, X, Float64Array.of(1, 1)], 'variance', 'float64'],
  ['gaussianNllLoss', [X, X, 1, { eps: -1 }], 'eps', '-1'],
  ['gaussianNllLoss', [X, X, 1, { full: 1 }], 'full', 'true or false'],
  ['gaussianNllLossWithGrad', [X, X, 1, { out: { gradVariance: k.tensor(1) } }], 'gradVariance'],
  ['gaussianNllLoss', [X, X, 1, { logVariance: 1 }], 'logVariance', 'true or false'],
  ['binaryCrossEntropy', [X, LABELS], 'target', '[2, 3]', '[2]'],
  ['binaryCrossEntropy', [X, X, { weight: [1, 1] }], 'weight', 'broadcast', '[2]'],
  ['binaryCrossEntropy', [X, X, { posWeight: zeros(2, 2, 3) }], 'posWeight', 'broadcast', '[2, 2, 3]'],
  ['binaryCrossEntropy', [X, X, { pos_weight: 2 }], 'use posWeight'],
  ['softmax', [X, { dtype: 'float16' }], 'dtype', 'float32', 'float16'],
  ['logSumExp', [X, { dtype: 'float32' }], 'dtype', 'unknown'],
  ['multivariateGaussianNllLoss', [X, X, A], 'covariance', '[..., 3, 3]', '[2, 3]', '[2, 2]'],
  ['multivariateGaussianNllLoss', [A, zeros(3, 2), A], 'broadcast', 'input [2, 2]', 'target [3, 2]'],
  [
    'multivariateGaussianNllLoss',
    [A, A, zeros(3, 2, 2)],
    'broadcast',
    'input [2, 2]',
    'covariance [3, 2, 2]',
  ],
  ['multivariateGaussianNllLoss', [A, zeros(2, 1), A], 'target', '[2, 2]', '[2, 1]'],
  [
    'multivariateGaussianNllLossBackward',
    [[1, 1], A, zeros(3, 1, 2), A, { reduction: 'none' }],
    'gradOutput',
    '[3, 2]',
    '[2]',
  ],
  ['multivariateGaussianNllLoss', [A, X, A], 'target', '[2, 2]', '[2, 3]'],
  ['multivariateGaussianNllLoss', [complex, complex, A], 'input', 'complex64'],
  ['multivariateGaussianNllLoss', [A, A, A, { upper: true }], 'upper', 'unknown'],
  ['cholesky', [X], 'matrix', 'square', '[2, 3]'],
  ['cholesky', [[1]], 'matrix', 'square'],
  ['cholesky', [k.tensor(A, { dtype: 'float16' })], 'matrix', 'float16'],
  ['cholesky', [A, { lower: true }], 'use upper'],
  ['cholesky', [A, { jitter: -1 }], 'jitter', '-1'],
  ['cholesky', [A, { onFailure: 'ignore' }], 'onFailure', "'nan'"],
  ['cholesky', [A, { info: k.empty([1], 'int32') }], 'info', 'int32 []'],
  ['cholesky', [A, { info: new Int32Array(1) }], 'info', 'empty()'],
  ['choleskyBackward', [zeros(3, 3), A], 'gradOutput', '[2, 2]'],
  ['choleskyInverse', [A, true], 'options', 'true'],
  ['choleskyInverse', [A, { upper: 'U' }], 'upper', '"U"'],
  ['choleskySolve', [[1, 2], A], 'rhs', '[2, 1]'],
  ['choleskySolve', [zeros(3, 2, 1), zeros(2, 2, 2)], 'rhs', 'factor', 'broadcast'],
  ['choleskySolveBackward', [A, X, A], 'gradOutput', '[2, 3]'],
  ['triangularSolve', [zeros(3, 1), A], 'rhs', '[3, 1]', '[2, 2]'],
  ['triangularSolve', [zeros(3, 2, 1), zeros(2, 2, 2)], 'broadcast', '[3, 2, 1]', '[2, 2, 2]'],
  ['triangularSolve', [A, A, { transpose: 'T' }], 'transpose', '"T"'],
  ['choleskyLogDet', [X], 'factor', 'square', '[2, 3]'],
  ['matmul', [X, A], 'a [2, 3]', 'b [2, 2]'],
  ['matmul', [X, zeros(4, 3)], 'a [2, 3]', 'b [4, 3]', 'transposeB: true'],
  ['matmul', [X, zeros(3, 4), { transposeB: true }], '[2, 3]', '[3, 4] transposed', 'transposeB: false'],
  ['matmul', [X, zeros(2, 4)], 'a [2, 3]', 'b [2, 4]', 'transposeA: true'],
  ['matmul', [X, [1, 2, 3]], 'a [2, 3]', 'b [3]', '[n, 1]'],
  ['matmul', [zeros(3, 2, 2), zeros(4, 2, 2)], 'broadcast', 'a [3, 2, 2]', 'b [4, 2, 2]'],
  ['matmul', [A, k.tensor(A, { dtype: 'float64' })], 'float32', 'float64'],
  ['matmul', [A, A, { transposeA: 1 }], 'transposeA', 'true or false'],
  ['gram', [[1, 2]], 'x', '[2]', '[1, 2]', '[2, 1]'],
  ['gram', [X, { weight: [1, 1, 1] }], 'weight', '[2, 3]', '[3]'],
  ['gram', [X, { weight: 2 }], 'weight', '[..., 2]'],
  ['gram', [X, { weight: complex }], 'weight', 'real'],
  ['gram', [X, { mean: [1, 1] }], 'mean', '[2, 3]', '[2]'],
  ['gram', [X, { mean: Float64Array.of(1, 1, 1) }], 'mean', 'float64', 'float32'],
  ['gram', [X, { weight: zeros(4, 2), mean: zeros(5, 3) }], 'broadcast', 'weight [4, 2]', 'mean [5, 3]'],
  ['mahalanobis', [X, A], 'x', '[2, 3]', '[2, 2]'],
  ['mahalanobis', [[1, 2], A], 'x', '[1, 2]'],
  ['mahalanobis', [A, A, { mean: [1, 1, 1] }], 'mean', '[2, 2]', '[3]'],
  ['mahalanobis', [zeros(3, 1, 2), zeros(4, 2, 2)], 'broadcast', 'x [3, 1, 2]', 'factor [4, 2, 2]'],
  ['linearCrossEntropy', [X, A, LABELS], 'projection', '[2, 3]', '[2, 2]'],
  ['linearCrossEntropy', [X, zeros(3, 5), LABELS], 'projection', '[2, 3]', '[3, 5]', 'transpose'],
  ['linearCrossEntropy', [1, X, 0], 'input', 'features'],
  ['linearCrossEntropy', [X, X, [0, 1, 1]], 'target', '[2, 3]', '[3]'],
  ['linearCrossEntropy', [X, X, A], 'target', 'label', '[2, 2]'],
  ['linearCrossEntropy', [X, X, LABELS, { bias: [1, 1, 1] }], 'bias', '[2, 3]', '[3]'],
  ['linearCrossEntropy', [X, X, LABELS, { bias: Float64Array.of(1, 1) }], 'bias', 'float64', 'float32'],
  ['linearCrossEntropy', [X, X, LABELS, { weight: [1, 1, 1] }], 'weight', '[2]', '[3]'],
  ['linearCrossEntropy', [X, X, LABELS, { axis: 0 }], 'axis', 'unknown'],
  ['linearCrossEntropyWithGrad', [X, X, LABELS, { wrt: 'input' }], 'wrt', 'list', '"input"'],
  ['linearCrossEntropyWithGrad', [X, X, LABELS, { wrt: ['weight'] }], 'wrt', "'projection'", '"weight"'],
  ['linearCrossEntropyWithGrad', [X, X, LABELS, { wrt: [], out: { grad: k.tensor(X) } }], 'out.grad', 'wrt'],
  [
    'linearCrossEntropyWithGrad',
    [X, X, LABELS, { out: { gradBias: k.tensor([0, 0]) } }],
    'out.gradBias',
    'no bias',
  ],
  ['tensor', [[1, 2, 3], { shape: [2, 2] }], 'shape', '4', '3'],
  ['tensor', [[300], { dtype: 'uint8' }], 'uint8', '300'],
  ['tensor', [Float32Array.of(1, 2, 3), { dtype: 'complex64' }], 'pairs'],
  ['tensor', [[1], 'float32'], 'options'],
  ['empty', [[2]], 'dtype', 'undefined'],
  ['empty', [2, 'float32'], 'shape', '2'],
  ['wrap', [{ shape: [1] }], 'data', 'buffer', 'pointer'],
  ['scope', [3], 'function', '3'],
];

test.for(REFUSALS)('%s refusal %# names its cause', ([method, args, ...words]) => {
  expectRefusal(() => untyped(k)[method](...args), 'INVALID_ARGUMENT', `${method}: `, ...words);
});

test.for<[string, () => unknown, number, RegExp]>([
  ['nllLoss', () => k.nllLoss(X, [0, 7]), 1, /target.*index 1.*0 to 2.*ignoreIndex.*got 7/],
  ['focalLossBackward', () => k.focalLossBackward(1, X, [0, -3]), 1, /target.*backgroundIndex.*got -3/],
  ['gaussianNllLoss', () => k.gaussianNllLoss(X, X, [1, -2]), 1, /variance.*index 1.*got -2/],
  ['binaryCrossEntropy', () => k.binaryCrossEntropy(X, X), 1, /target.*index 1.*0 to 1.*got 2/],
  ['cholesky', () => k.cholesky(f32([1, 0, 2, 1], [2, 2])), 0, /positive definite.*pivot 2.*jitter/],
  [
    'linearCrossEntropy',
    () => k.linearCrossEntropy(X, X, [0, 2]),
    1,
    /target.*index 1.*0 to 1.*ignoreIndex.*got 2/,
  ],
  ['mahalanobis', () => k.mahalanobis(zeros(3, 1, 1, 1), [[[1]], [[0]]]), 1, /factor.*singular.*onFailure/],
  ['choleskySolve', () => k.choleskySolve(A, zeros(2, 2)), 0, /factor.*singular.*onFailure/],
])('a data error of %s gives the place, the rule and the value', ([op, call, index, message]) => {
  expect(call).toThrow(expect.objectContaining({ name: 'LoglikError', code: 'INVALID_DATA', op, index }));
  expect(call).toThrow(message);
});

test('an option that is undefined counts as left out', async () => {
  const options = {
    reduction: undefined,
    weight: undefined,
    axis: undefined,
    out: undefined,
    normalizer: undefined,
  };
  expect(await k.nllLoss(X, LABELS, options).item()).toBe(-3);
});

test('a factory rejects an unknown or bad option', async () => {
  for (const options of [{ thread: 2 }, { threads: 0 }, { engine: 'gpu' }, { defaultDtype: 'float16' }]) {
    await expect(createCpu(untyped(options))).rejects.toMatchObject({ code: 'INVALID_ARGUMENT' });
  }
});

test('errors and tensors are known across the ES module and CommonJS builds', async () => {
  const required = createRequire(import.meta.url)('@loglik/cpu') as typeof import('@loglik/cpu');
  using other = await required.createCpu();
  expect(required.LoglikError).not.toBe(LoglikError);
  expectRefusal(() => other.logSoftmax(k.tensor(X)), 'INVALID_ARGUMENT', 'another backend');
});
