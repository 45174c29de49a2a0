import { createCpu, type Operand } from '@loglik/cpu';
import { afterAll, expect, expectTypeOf, test } from 'vitest';

// The type checker judges this file. Running it shows that the values are what the types say.
const k = await createCpu();
afterAll(() => k.dispose());

const doubles = k.tensor([[4]], { dtype: 'float64' });
const singles = k.tensor([[4]], { dtype: 'float32' });
const halves = k.tensor([[4]], { dtype: 'bfloat16' });

test('a float64 op reads as a Float64Array', () => {
  const results: Float64Array[] = [
    k.nllLoss(doubles, [0]).readSync(),
    k.crossEntropyWithGrad(Float64Array.of(1), 0n, { ignoreIndex: -1n, out: null }).totalWeight.readSync(),
    k.focalLossBackward(1, { data: Float64Array.of(1), shape: [1] }, 0).readSync(),
    k.binaryCrossEntropyWithGrad(doubles, [[true]], { out: { grad: null } }).grad.readSync(),
    k.logSoftmax(doubles).readSync(),
    k.logSoftmaxBackward([[1]], doubles).readSync(),
    k.logSumExp({ data: [1], shape: [1], dtype: 'float64' }).readSync(),
    k.gaussianNllLoss([[1]], [[2]], doubles).readSync(),
    k.gaussianNllLossWithGrad(doubles, [[2]], [[1]]).gradVariance.readSync(),
    k.multivariateGaussianNllLossWithGrad([1], [2], doubles).gradCovariance.readSync(),
    k.choleskyInverse(k.cholesky(doubles, { info: null })).readSync(),
    k.choleskySolveBackward([[1]], [[1]], doubles).gradFactor.readSync(),
  ];
  for (const result of results) expect(result).toBeInstanceOf(Float64Array);
});

test('the loss of 16-bit input is float32, and its gradient has 16 bits', () => {
  const { loss, grad } = k.crossEntropyWithGrad(halves, [0]);
  const { gradVariance } = k.gaussianNllLossWithGrad(halves, halves, singles);
  const dtypes = [
    loss.dtype,
    grad.dtype,
    gradVariance.dtype,
    k.softmax(halves).dtype,
    k.softmax(halves, { dtype: 'float32' }).dtype,
    k.logSumExp(halves).dtype,
  ] as const;
  const expected = ['float32', 'bfloat16', 'float32', 'bfloat16', 'float32', 'float32'] as const;
  expectTypeOf(dtypes).toEqualTypeOf(expected);
  expect(dtypes).toEqual(expected);
});

test('plain numbers follow the typed operand, and alone leave the dtype open', () => {
  const solved = k.choleskySolve([[1]], singles);
  expectTypeOf(solved.dtype).toEqualTypeOf<'float32'>();
  expect(solved.dtype).toBe('float32');
  expectTypeOf(k.nllLoss([1], 0).dtype).toEqualTypeOf<'float32' | 'float64'>();
  expectTypeOf(k.nllLoss(doubles as Operand, [0]).dtype).toEqualTypeOf<'float32' | 'float64'>();
});
