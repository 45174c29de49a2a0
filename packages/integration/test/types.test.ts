import {
  createCpu,
  type Backend,
  type Dtype,
  type LoglikError,
  type Operand,
  type Tensor,
} from '@loglik/cpu';
import type { createCuda } from '@loglik/cuda-node';
import type { createWebGpu } from '@loglik/webgpu';
import type { NdArray } from 'ndarray';
import { Tensor as OnnxTensor } from 'onnxruntime-common';
import { afterAll, expect, expectTypeOf, test } from 'vitest';

// The type checker judges this file. Running it shows that the values are what the types say.
const k = await createCpu();
afterAll(() => k.dispose());

/** The members of a Transformers.js tensor, with its types. */
interface TransformersTensor {
  get dims(): number[];
  get type(): 'float32' | 'float16' | 'string' | 'int64' | 'bool' | 'uint4';
  get data(): Float32Array | Uint16Array | BigInt64Array | Uint8ClampedArray | unknown[];
  get size(): number;
  stride(): number[];
}

test('a tensor reads as the array type of its dtype', async () => {
  expectTypeOf<Tensor>().toEqualTypeOf<Tensor<Dtype>>();
  expectTypeOf(await k.tensor([1], { dtype: 'bfloat16' }).read()).toEqualTypeOf<Float32Array>();
  expectTypeOf(await k.tensor([1], { dtype: 'complex128' }).read()).toEqualTypeOf<Float64Array>();
  expectTypeOf(k.empty([1], 'uint8').reshape([]).readSync()).toEqualTypeOf<Uint8Array>();
  expectTypeOf(k.tensor({ data: Float32Array.of(1), shape: [1] }).dtype).toEqualTypeOf<'float32'>();
  const labels: BigInt64Array = await k.tensor(BigInt64Array.of(3n)).read();
  expect(labels[0]).toBe(3n);
});

test('ops give float tensors, whose values are numbers', async () => {
  using step = k.nllLossWithGrad([[1, 2]], [0]);
  expect((await step.grad.read())[0]! * 2).toBe(-2);
  expect((await k.choleskyInverse([[2]]).read())[0]! * 4).toBe(1);
  expectTypeOf(k.scope(() => step.loss)).toEqualTypeOf(step.loss);
});

test("other libraries' tensors need no cast", async () => {
  expectTypeOf<OnnxTensor>().toExtend<Operand>();
  expectTypeOf<TransformersTensor>().toExtend<Operand>();
  expectTypeOf<NdArray<Float64Array>>().toExtend<Operand>();
  const logits: OnnxTensor = new OnnxTensor('float32', [0, 0], [1, 2]);
  expect(await k.crossEntropy(logits, new OnnxTensor('int64', [1n], [1])).item()).toBeCloseTo(Math.LN2);
});

test('gradVariance is null only for a number', () => {
  const none: null = k.gaussianNllLossWithGrad([1], [0], 2).gradVariance;
  const some: Tensor = k.gaussianNllLossWithGrad([1], [0], [2]).gradVariance;
  const backward: Tensor = k.gaussianNllLossBackward(1, [1], [0], k.tensor([2])).gradVariance;
  expect([none, some.shape, backward.shape]).toEqual([null, [1], [1]]);
});

test('wrt decides which gradients are null', () => {
  const step = k.linearCrossEntropyWithGrad([[1]], [[1], [2]], [0], { bias: [0, 0], wrt: ['projection'] });
  const none: null[] = [step.grad, step.gradBias];
  const some: Tensor[] = [step.gradProjection, k.linearCrossEntropyBackward(1, [[1]], [[1], [2]], [0]).grad];
  expect([none, some.map(({ shape }) => shape)]).toEqual([
    [null, null],
    [
      [2, 1],
      [1, 1],
    ],
  ]);
});

test('every backend is a Backend, and GPU tensors have their hand-off', () => {
  type WebGpu = Awaited<ReturnType<typeof createWebGpu>>;
  type Cuda = Awaited<ReturnType<typeof createCuda>>;
  expectTypeOf<WebGpu | Cuda>().toExtend<Backend>();
  expectTypeOf<ReturnType<WebGpu['logSoftmax']>['buffer']>().toEqualTypeOf<GPUBuffer>();
  expectTypeOf<ReturnType<Cuda['nllLossWithGrad']>['grad']['pointer']>().toEqualTypeOf<bigint>();
  expectTypeOf<LoglikError['index']>().toEqualTypeOf<number | undefined>();
  expect(k.tensor([1])).not.toHaveProperty('buffer');
});

test('what fails at run time for its spelling does not compile', () => {
  // @ts-expect-error Python's spelling
  expect(() => k.nllLoss([1], 0, { ignore_index: 0 })).toThrow();
  // @ts-expect-error no such reduction
  expect(() => k.nllLoss([1], 0, { reduction: 'avg' })).toThrow();
  // @ts-expect-error only WithGrad takes it as an option
  expect(() => k.nllLoss([1], 0, { gradOutput: 2 })).toThrow();
  // @ts-expect-error no such result
  expect(() => k.focalLossWithGrad([1], 0, { out: { totalWeight: k.tensor(1) } })).toThrow();
  // @ts-expect-error no such variable
  expect(() => k.linearCrossEntropyWithGrad([1], [[1]], 0, { wrt: ['weight'] })).toThrow();
  // @ts-expect-error no such dtype
  expect(() => k.empty([1], 'float8')).toThrow();
});
