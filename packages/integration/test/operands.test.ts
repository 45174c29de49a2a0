import { runInNewContext } from 'node:vm';
import type { Dtype, Operand } from '@loglik/core';
import ndarray from 'ndarray';
import { Tensor as OnnxTensor } from 'onnxruntime-common';
import { expect, test } from 'vitest';
import { eachBackend } from './backends.js';
import { expectRefusal, f32 } from './helpers.js';

const VALUES = [1, 2, 3, 4, 5, 6];
const NESTED = [VALUES.slice(0, 3), VALUES.slice(3)];

/** As Transformers.js has it: getters on a class, and a method called `stride`. */
class GetterTensor {
  get data() {
    return Float32Array.from(VALUES);
  }
  get dims() {
    return [2, 3];
  }
  get type() {
    return 'float32';
  }
  stride() {
    return [3, 1];
  }
}

function shared(values: number[]): Float32Array {
  const array = new Float32Array(new SharedArrayBuffer(4 * values.length));
  array.set(values);
  return array;
}

const FORMS: Record<string, Operand> = {
  'nested arrays': NESTED,
  'typed rows': NESTED.map((row) => Float32Array.from(row)),
  'data and shape': f32(VALUES, [2, 3]),
  'plain data and shape': { data: VALUES, shape: [2, 3] },
  'a view at an odd byteOffset': { data: Float32Array.of(9, ...VALUES, 9).subarray(1, 7), shape: [2, 3] },
  'an offset': { ...f32([9, ...VALUES, 9], [2, 3]), offset: 1 },
  'column-major strides': { ...f32([1, 4, 2, 5, 3, 6], [2, 3]), strides: [1, 2] },
  'negative strides': { ...f32(VALUES.toReversed(), [2, 3]), stride: [-3, -1], offset: 5 },
  'a slice of an ndarray': ndarray(Float32Array.of(9, 9, 9, 9, 9, 1, 2, 3, 9, 4, 5, 6), [3, 4]).lo(1, 1),
  'an onnxruntime tensor': new OnnxTensor('float32', Float32Array.from(VALUES), [2, 3]),
  'getters, dims and type': new GetterTensor(),
  'shared memory': { data: shared(VALUES), shape: [2, 3] },
  "another realm's arrays": runInNewContext('({ data: Float32Array.of(1, 2, 3, 4, 5, 6), shape: [2, 3] })'),
};

eachBackend(({ name, k, create }) => {
  const plainDtype = name === 'webgpu' ? 'float32' : 'float64';

  test('gives the bits of a 16-bit tensor, and of no other', async () => {
    expect(await k.tensor([1, -2, 0.5], { dtype: 'float16' }).readBits()).toEqual(
      Uint16Array.of(0x3c00, 0xc000, 0x3800),
    );
    expect(await k.tensor([1], { dtype: 'bfloat16' }).readBits()).toEqual(Uint16Array.of(0x3f80));
    await expect(k.tensor([1]).readBits()).rejects.toThrow('must be float16 or bfloat16');
  });

  test.for(Object.entries(FORMS))('takes %s', async ([, operand]) => {
    expect(await k.tensor(operand).toArray()).toEqual(NESTED);
    expect(await k.nllLoss(operand, [2, 0], { reduction: 'none' }).toArray()).toEqual([-3, -4]);
  });

  test('a number has rank 0, a typed array rank 1, and a stride of 0 repeats', async () => {
    expect(k.tensor(3)).toMatchObject({ shape: [], size: 1, dtype: plainDtype });
    expect(k.tensor(new Int32Array(4))).toMatchObject({ shape: [4], size: 4, dtype: 'int32' });
    expect(k.tensor([[], []]).shape).toEqual([2, 0]);
    expect(await k.tensor({ ...f32([1, 2], [2, 2]), strides: [0, 1] }).read()).toEqual(
      Float32Array.of(1, 2, 1, 2),
    );
  });

  test.for<[Dtype, unknown]>([
    ['float16', Float32Array.of(1, 2)],
    ['bfloat16', Float32Array.of(1, 2)],
    ['float32', Float32Array.of(1, 2)],
    ['complex64', Float32Array.of(1, 0, 2, 0)],
    ['uint8', Uint8Array.of(1, 2)],
    ['int32', Int32Array.of(1, 2)],
    ['int64', BigInt64Array.of(1n, 2n)],
  ])('%s reads as its array type, afresh each time', async ([dtype, wanted]) => {
    const tensor = k.tensor([1, 2], { dtype });
    (await tensor.read()).reverse();
    expect(await tensor.read()).toEqual(wanted);
    if (name === 'webgpu') expectRefusal(() => tensor.readSync(), 'UNSUPPORTED', 'read()');
    else expect(tensor.readSync()).toEqual(wanted);
  });

  test('a Uint16Array is raw bits with a 16-bit dtype, and integers without', async () => {
    const bits = Uint16Array.of(0x3c00, 0xc000);
    expect(await k.tensor(bits, { dtype: 'float16' }).toArray()).toEqual([1, -2]);
    expect(await k.tensor({ data: bits, dims: [2], type: 'bfloat16' }).toArray()).toEqual([2 ** -7, -2]);
    expect(await k.tensor(bits).toArray()).toEqual([0x3c00, 0xc000]);
  });

  test('complex data is interleaved, with strides in whole elements', async () => {
    const tensor = k.tensor(Float32Array.of(1, 2, 3, 4), { dtype: 'complex64' });
    expect(tensor.shape).toEqual([2]);
    const reversed = { ...f32([1, 2, 3, 4], [2]), dtype: 'complex64', strides: [-1], offset: 1 };
    expect(await k.tensor(reversed).read()).toEqual(Float32Array.of(3, 4, 1, 2));
    expectRefusal(() => k.tensor(tensor, { dtype: 'float32' }), 'INVALID_ARGUMENT', 'imaginary');
  });

  test('item and toArray refuse what a number cannot hold', async () => {
    await expect(k.tensor([1, 2]).item()).rejects.toMatchObject({ code: 'INVALID_ARGUMENT' });
    await expect(k.tensor(BigInt64Array.of(2n ** 60n + 1n)).item()).rejects.toThrow(/read\(\)/);
    expect(await k.tensor(BigInt64Array.of(-5n), { shape: [1, 1] }).item()).toBe(-5);
  });

  test('plain numbers follow a typed operand, and otherwise defaultDtype', async () => {
    expect(k.logSoftmax([1, 2]).dtype).toBe(plainDtype);
    expect(k.gaussianNllLossWithGrad([1, 2], Float32Array.of(0, 0), [1, 1]).grad.dtype).toBe('float32');
    using single = await create({ defaultDtype: 'float32' });
    expect(single.logSoftmax([1, 2]).dtype).toBe('float32');
  });

  test('plain weight, normalizer, gradOutput and variance are never held in 16 bits', async () => {
    const input = k.tensor([[-1, -2]], { dtype: 'float16' });
    const options = { weight: [1e5, 1], normalizer: [1e10], gradOutput: [1e5] };
    const { loss, grad, totalWeight } = k.nllLossWithGrad(input, [0], options);
    expect(await totalWeight.item()).toBe(1e5);
    expect(await loss.item()).toBeCloseTo(1e-5, 10);
    expect(await grad.toArray()).toEqual([[-1, 0]]);
    for (const variance of [1e5, [1e5]]) {
      expect(await k.gaussianNllLoss(input, input, variance).item()).toBeCloseTo(Math.log(1e5) / 2, 4);
    }
  });

  test.for(
    [
      Uint8Array,
      Uint8ClampedArray,
      Int8Array,
      Int16Array,
      Uint16Array,
      Int32Array,
      Uint32Array,
      Float32Array,
      Float64Array,
    ].map((type) => [type.name, type.of(2, 0)] as const),
  )('labels may be a %s', async ([, labels]) =>
    expect(await k.nllLoss(f32(VALUES, [2, 3]), labels).item()).toBe(-3.5),
  );

  test.for<[string, Operand]>([
    ['Uint32Array', Uint32Array.of(0, 2 ** 32 - 100)],
    ['BigUint64Array', BigUint64Array.of(0n, 2n ** 32n)],
    ['bigints', [0n, 2n ** 32n + 1n]],
    ['numbers', [0, 2 ** 32 + 1]],
    ['Uint8Array', Uint8Array.of(0, 156)],
  ])('labels in %s are widened before they are compared', async ([, labels]) => {
    const read = async () => k.nllLoss(f32(VALUES, [2, 3]), labels).item();
    await expect(read()).rejects.toMatchObject({ code: 'INVALID_DATA', op: 'nllLoss', index: 1 });
  });

  test('double precision is taken or refused, and never narrowed unasked', async () => {
    const data = Float64Array.of(1 + 2 ** -40);
    expect(k.supports('nllLoss', 'float64')).toBe(name !== 'webgpu');
    expect(await k.tensor(data, { dtype: 'float32' }).item()).toBe(1);
    if (name !== 'webgpu') return expect(await k.nllLoss(data, 0).item()).toBe(-data[0]!);
    expectRefusal(() => k.tensor(data), 'UNSUPPORTED', 'float64');
    expectRefusal(() => k.nllLoss(data, 0), 'UNSUPPORTED', 'input', 'float64');
    expectRefusal(() => k.nllLoss([1], 0, { weight: data }), 'UNSUPPORTED', 'weight');
    expectRefusal(() => k.empty([1], 'complex128'), 'UNSUPPORTED', 'complex128');
    await expect(create({ defaultDtype: 'float64' })).rejects.toMatchObject({ code: 'UNSUPPORTED' });
  });

  test('supports knows each op and its dtypes', () => {
    expect([k.supports('cholesky', 'complex64'), k.supports('focalLossWithGrad', 'bfloat16')]).toEqual([
      true,
      true,
    ]);
    const pairs = [
      ['cholesky', 'float16'],
      ['nllLoss', 'complex64'],
      ['nllLoss', 'int32'],
      ['toString', 'float32'],
    ] as const;
    expect(pairs.filter(([op, dtype]) => k.supports(op, dtype))).toEqual([]);
    expect(k.name).toBe(name === 'wasm' ? 'cpu' : name);
    expect(k.info).toMatchObject({
      device: expect.any(String),
      engine: expect.any(String),
      maxTensorBytes: expect.any(Number),
    });
  });

  test('wrap borrows host memory on the native engine, and is refused elsewhere', async () => {
    const data = Float32Array.of(1, 2);
    if (name !== 'cpu') return expectRefusal(() => k.wrap({ data, shape: [2] }), 'UNSUPPORTED', 'tensor()');
    const out = k.wrap({ data, shape: [2] });
    data[0] = 7;
    expect(await out.toArray()).toEqual([7, 2]);
    k.nllLossBackward(1, out, 1, { out });
    out.dispose();
    expect(data).toEqual(Float32Array.of(0, -1));
  });
});
