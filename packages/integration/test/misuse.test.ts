import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import { LoglikError } from '@loglik/core';
import { afterEach, expect, test } from 'vitest';
import { zeros } from '../../conformance/src/host-array.js';
import { arraysOf } from '../../conformance/src/invoke.js';
import { isLoss, smallestCall } from '../../conformance/src/tested-op.js';
import { eachBackend } from './backends.js';
import { expectRefusal, f32, untyped } from './helpers.js';
import { METHODS, takesLabels } from './methods.js';

const detach = ({ buffer }: ArrayBufferView) =>
  structuredClone(buffer, { transfer: [buffer as ArrayBuffer] });

function resizable(length: number): Float32Array<ArrayBuffer> {
  return new Float32Array(new ArrayBuffer(4 * length, { maxByteLength: 8 * length })).fill(-1);
}

/** Options whose getter runs `act`, and a target whose getter does, which is after the input has been read. */
const withGetter = <T extends object>(base: T, key: string, act: () => unknown): T =>
  Object.defineProperty({ ...base }, key, { enumerable: true, get: () => (act(), untyped(base)[key]) });

const LABEL = { data: Int32Array.of(999), shape: [] };

eachBackend(({ name, k, create }) => {
  afterEach(async () => expect(await k.nllLoss(f32([-1, -2]), 1).item()).toBe(2));

  test.for(
    [
      [-1],
      [1.5],
      [NaN],
      [Infinity],
      [2 ** 53],
      [2 ** 30, 2 ** 30],
      [0, 2 ** 40, 2 ** 40],
      ['2'],
      [2n],
      Array(33).fill(1),
    ].map((shape) => ({ shape })),
  )('the shape $shape is refused', ({ shape }) => {
    expectRefusal(() => k.empty(untyped(shape), 'float32'), 'INVALID_ARGUMENT', 'shape');
    expectRefusal(
      () => k.logSoftmax(untyped({ data: new Float32Array(2), shape })),
      'INVALID_ARGUMENT',
      'input.shape',
    );
  });

  test('a tensor above the limit is refused before any allocation, however it is asked for', () => {
    const [rhs, factor] = [k.empty([2 ** 20, 1, 1, 1], 'float32'), k.empty([2 ** 20, 1, 1], 'float32')];
    const [tall, wide] = [k.empty([2 ** 25, 0], 'float32'), k.empty([0, 2 ** 25], 'float32')];
    const { reservedBytes } = k.memory();
    const repeated = { ...f32([0], [2 ** 25, 2 ** 25]), strides: [0, 0] };
    let doubled: unknown[] = Array(1024).fill(0);
    for (let depth = 0; depth < 4; depth++) doubled = Array(1024).fill(doubled);
    for (const call of [
      () => k.empty([k.info.maxTensorBytes + 1], 'uint8'),
      () => k.logSoftmax(repeated),
      () => k.tensor(untyped(doubled)),
      () => k.choleskySolve(rhs, factor),
      () => k.triangularSolve(rhs, factor),
      () => k.matmul(rhs, factor),
      () => k.mahalanobis(rhs, factor),
      () => k.matmul(tall, wide),
      () => k.gram(wide),
    ]) {
      expectRefusal(call, 'UNSUPPORTED', 'maxTensorBytes');
    }
    expect(k.memory().reservedBytes).toBe(reservedBytes);
  });

  test.for(METHODS.filter(({ op }) => op.layout === 'elements' || op.layout === 'classes'))(
    '$name of no rows with vastly many columns costs nothing',
    async (method) => {
      const call = smallestCall(method.op);
      call.operands = arraysOf(call).map(({ shape, dtype }) =>
        zeros([0, 2 ** 45].slice(0, shape.length), dtype),
      );
      if (isLoss(method.op)) call.options.reduction = 'sum';
      const { loss, totalWeight, ...others } = method.results(k, { call });
      for (const sum of [loss, totalWeight]) if (sum) expect(Math.abs(await sum.item())).toBe(0);
      for (const { size } of Object.values(others)) expect(size).toBe(0);
    },
  );

  test('it has every op', () => {
    expect(METHODS.map((method) => method.name).filter((each) => !k.supports(each, 'float32'))).toEqual([]);
  });

  test('vastly many empty rows cost nothing, or are refused where each has a result', async () => {
    const tall = f32([], [2 ** 45, 0]);
    const { loss } = k.gaussianNllLossWithGrad(tall, tall, [1], { reduction: 'sum' });
    expect(Math.abs(await loss.item())).toBe(0);
    expectRefusal(() => k.logSumExp(tall), 'UNSUPPORTED', 'input', 'empty rows');
    expectRefusal(() => k.crossEntropy(tall, tall), 'UNSUPPORTED', 'input', 'empty rows');
    expectRefusal(
      () => k.multivariateGaussianNllLoss(tall, tall, f32([], [0, 0])),
      'UNSUPPORTED',
      'empty rows',
    );
    expect(k.choleskyInverse(f32([], [2 ** 45, 0, 0])).size).toBe(0);
    expect(k.choleskySolve(f32([], [2 ** 45, 1, 0]), f32([1], [1, 1])).size).toBe(0);
    expect(k.matmul(tall, f32([], [0, 0])).size).toBe(0);
    expect(k.gram(tall).size).toBe(0);
    expectRefusal(() => k.mahalanobis(tall, f32([], [0, 0])), 'UNSUPPORTED', 'x', 'empty rows');
    expectRefusal(() => k.choleskyLogDet(f32([], [2 ** 45, 0, 0])), 'UNSUPPORTED', 'factor', 'empty rows');
    await expect(k.tensor(f32([], [2 ** 31, 0])).toArray()).rejects.toMatchObject({ code: 'UNSUPPORTED' });
  });

  test('vastly many features of no rows cost nothing, and as many classes with no features are refused', async () => {
    const wide = f32([], [0, 2 ** 45]);
    const { loss } = k.linearCrossEntropyWithGrad(wide, wide, new Int32Array(0), { reduction: 'sum' });
    expect(Math.abs(await loss.item())).toBe(0);
    const refused = () => k.linearCrossEntropy(f32([], [1, 0]), f32([], [2 ** 31, 0]), [0]);
    expectRefusal(refused, 'UNSUPPORTED', 'projection', 'empty rows');
  });

  test('sparse, cyclic and too deep arrays are refused', () => {
    const cyclic: unknown[] = [];
    cyclic.push(cyclic);
    const lateCycle: unknown[] = [[1, 2]];
    lateCycle.push(lateCycle);
    const holed = [1, 2, 3];
    delete holed[1];
    const vast = Object.assign([], { length: 2 ** 32 - 1 });
    for (const values of [cyclic, lateCycle, holed, vast, [null], [[1], 2], [1, [2]], [1, 2n]]) {
      expectRefusal(() => k.tensor(untyped(values)), 'INVALID_ARGUMENT', 'values');
    }
  });

  test.for([
    { strides: [3, 2] },
    { strides: [4, 1], offset: 0 },
    { strides: [-3, 1] },
    { strides: [3, -1], offset: 1 },
    { strides: [2 ** 53 - 1, 1], offset: 0 },
    { strides: [2 ** 32, 1], offset: 0 },
    { strides: [3] },
    { strides: [3, 0.5] },
    { offset: 1 },
    { offset: -1 },
    { offset: 0.5 },
    { offset: 2 ** 32 },
    { offset: '0' },
  ])('the view %o is refused', (view) => {
    expectRefusal(
      () => k.logSoftmax(untyped({ ...f32([1, 2, 3, 4, 5, 6], [2, 3]), ...view })),
      'INVALID_ARGUMENT',
      'input',
    );
  });

  test('a detached buffer is refused, even if it is detached during the call', () => {
    const before = new Float32Array(1000);
    detach(before);
    expectRefusal(() => k.logSoftmax(before), 'INVALID_ARGUMENT', 'input', 'detached');
    const during = new Float32Array(1000);
    expectRefusal(
      () =>
        k.nllLoss(
          during,
          withGetter(LABEL, 'shape', () => detach(during)),
        ),
      'INVALID_ARGUMENT',
      'input',
      'detached',
    );
    for (const view of [{ shape: [1000] }, { shape: [10, 100], strides: [1, 10], offset: 0 }]) {
      const data = new Float32Array(1000);
      expectRefusal(
        () => k.logSoftmax(withGetter({ data, ...view }, 'shape', () => detach(data))),
        'INVALID_ARGUMENT',
        'input',
      );
    }
    const unused = new Float32Array(4);
    const empty = withGetter({ data: unused, shape: [0], offset: 0 }, 'shape', () => detach(unused));
    expect(k.logSoftmax(empty).size).toBe(0);
    const labels = Float32Array.of(0);
    const weight = withGetter(f32([1]), 'shape', () => detach(labels));
    expectRefusal(() => k.nllLoss([[1]], labels, { weight }), 'INVALID_ARGUMENT', 'target', 'detached');
  });

  test('a buffer that shrinks during the call is refused, and one that grows keeps its old length', async () => {
    const [shrinking, growing] = [resizable(1000), resizable(1000)];
    const shrink = withGetter(LABEL, 'shape', () => shrinking.buffer.resize(4));
    expectRefusal(() => k.nllLoss(shrinking, shrink), 'INVALID_ARGUMENT', 'input', 'shrunk');
    const grad = k.nllLossBackward(
      1,
      growing,
      withGetter(LABEL, 'shape', () => growing.buffer.resize(8000)),
    );
    expect(grad.shape).toEqual([1000]);
  });

  test('a getter is read once, so a changed answer is never seen', async () => {
    const fickle = <T>(first: T, later: T) => {
      let reads = 0;
      return { enumerable: true, get: () => (reads++ === 0 ? first : later) };
    };
    const shape = Object.defineProperty([0], 0, fickle(2, 2 ** 20));
    const input = Object.defineProperties(
      {},
      { data: fickle(Float32Array.of(-1, -2), new Float32Array(0)), shape: fickle(shape, [2 ** 20]) },
    );
    const options = Object.defineProperty({}, 'axis', fickle(0, 5));
    expect(await k.nllLoss(untyped(input), 1, options).item()).toBe(2);
  });

  test('a typed array cannot lie about its length', async () => {
    class Liar extends Float32Array {
      override get length() {
        return 2 ** 20;
      }
      override get byteOffset() {
        return 2 ** 20;
      }
    }
    expect(k.logSoftmax(new Liar(2)).shape).toEqual([2]);
    const fake = {
      [Symbol.toStringTag]: 'Float32Array',
      length: 4,
      buffer: new ArrayBuffer(4),
      byteOffset: 0,
    };
    for (const data of [
      fake,
      new Proxy(new Float32Array(4), {}),
      new DataView(new ArrayBuffer(16)),
      Object.create(new Float32Array(4)),
    ]) {
      expectRefusal(() => k.logSoftmax({ data, shape: [4] }), 'INVALID_ARGUMENT', 'input');
    }
  });

  test('a getter may dispose a tensor or the backend, or call another op', async () => {
    const input = k.tensor(new Float32Array(1000));
    expectRefusal(
      () =>
        k.nllLoss(
          input,
          withGetter(LABEL, 'shape', () => input.dispose()),
        ),
      'DISPOSED',
      'input',
    );
    const out = k.empty([], 'float32');
    expectRefusal(
      () =>
        k.nllLoss(
          new Float32Array(1000),
          withGetter(LABEL, 'shape', () => out.dispose()),
          { out },
        ),
      'DISPOSED',
      'out',
    );
    const other = await create();
    const tensor = other.tensor(new Float32Array(1000));
    expectRefusal(
      () =>
        other.nllLoss(
          tensor,
          withGetter(LABEL, 'shape', () => other.dispose()),
        ),
      'DISPOSED',
    );
    const nested = withGetter(LABEL, 'shape', () => k.nllLoss(new Float32Array(2 ** 22), 0).dispose());
    expect(await k.nllLoss(resizable(1000), nested).item()).toBe(1);
  });

  test('an imitation of a tensor is refused', () => {
    const real = k.tensor(f32([1, 2]));
    for (const imitation of [Object.create(real), new Proxy(real, {}), { ...real }]) {
      expectRefusal(() => k.logSoftmax(imitation), 'INVALID_ARGUMENT', 'input');
      expectRefusal(() => k.logSoftmax(real, { out: imitation }), 'INVALID_ARGUMENT', 'out');
    }
  });

  test('labels that another thread keeps changing never crash the process', async () => {
    const labels = new Int32Array(new SharedArrayBuffer(4 * 4096));
    const flip = `const { workerData: labels, parentPort } = require('node:worker_threads');
      parentPort.postMessage(0);
      for (let i = 0; ; i++) { Atomics.store(labels, (i * 61) & 4095, 2 ** 31 - 1); Atomics.store(labels, (i * 61) & 4095, 1); }`;
    const worker = new Worker(flip, { eval: true, workerData: labels });
    await once(worker, 'message');
    const input = k.tensor({ data: new Float32Array(4096 * 8), shape: [4096, 8] });
    const methods = METHODS.filter(({ op, method }) => takesLabels(op) && method.gradOutput === 'option');
    try {
      for (let i = 0; i < (name === 'cpu' ? 1500 : 30); i++) {
        const method = methods[i % methods.length]!;
        const options = method.op.layout === 'classes' ? { weight: Array(8).fill(1) } : {};
        const operands = { input, target: labels, projection: f32(Array(16).fill(1), [2, 8]) };
        const read = async () => k.scope(() => method.results(k, { operands, options }).loss!.item());
        await read().catch((error) => expect(error.code).toBe('INVALID_DATA'));
      }
    } finally {
      await worker.terminate();
    }
  });

  if (name === 'cpu')
    test('detached memory is refused by optimised code that has seen resizable buffers', () => {
      for (let round = 0; round < 40; round++) {
        const data = new Float32Array(100);
        k.scope(() => {
          const [plain, other] = [k.wrap({ data }), k.wrap({ data: resizable(100) })];
          for (let i = 0; i < 2000; i++) (i % 2 ? plain : other).reshape([100]).dispose();
          detach(data);
          expectRefusal(() => plain.reshape([100]), 'INVALID_ARGUMENT', 'detached');
        });
      }
    });

  if (name === 'cpu')
    test('wrapped host memory that is too small, detached or overlapping is refused', async () => {
      expectRefusal(
        () => k.wrap({ data: new Float32Array(5), shape: [2, 3] }),
        'INVALID_ARGUMENT',
        '24 bytes',
        '20',
      );
      const [data, shrinking] = [new Float32Array(8), resizable(8)];
      const [gone, shrunk] = [k.wrap({ data }), k.wrap({ data: shrinking })];
      detach(data);
      shrinking.buffer.resize(4);
      for (const tensor of [gone, shrunk]) {
        expectRefusal(() => k.logSoftmax(tensor), 'INVALID_ARGUMENT', 'detached');
        expectRefusal(
          () => k.logSoftmax(new Float32Array(8), { out: tensor }),
          'INVALID_ARGUMENT',
          'detached',
        );
        await expect(tensor.read()).rejects.toBeInstanceOf(LoglikError);
      }
      const memory = new Float32Array(new SharedArrayBuffer(64));
      const out = k.wrap({ data: memory.subarray(4, 12) });
      for (const view of [memory, structuredClone(memory)]) {
        expectRefusal(
          () => k.crossEntropyBackward(1, view.subarray(0, 8), 0, { out }),
          'INVALID_ARGUMENT',
          'overlaps',
        );
      }
      k.crossEntropyBackward(1, memory.subarray(4, 12), 1, { out });
      expect(memory[5]).toBeCloseTo(1 / 8 - 1);
    });

  if (name === 'webgpu')
    test('a wrapped buffer that is too small, or is no buffer, is refused', () => {
      const { buffer } = untyped(k.empty([4], 'float32'));
      expectRefusal(() => k.wrap({ buffer, shape: [1000], dtype: 'float32' }), 'INVALID_ARGUMENT', 'buffer');
      for (const fake of [{}, { size: 2 ** 20, usage: 0xfff }, new ArrayBuffer(16)]) {
        expectRefusal(
          () => k.logSoftmax(k.wrap({ buffer: fake, shape: [4], dtype: 'float32' })),
          'INVALID_ARGUMENT',
          'buffer',
        );
      }
    });
});
