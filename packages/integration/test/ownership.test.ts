import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import type { Tensor } from '@loglik/core';
import { afterEach, expect, test, vi } from 'vitest';
import { eachBackend } from './backends.js';
import { expectRefusal, f32, untyped } from './helpers.js';

const INPUT = f32([1, 2, 3, 4, 5, 6], [2, 3]);
const LABELS = [2, 0];

eachBackend(({ name, k, create }) => {
  const isAlive = (tensor: Tensor) =>
    tensor.read().then(
      () => true,
      (error) => (expect(error.code).toBe('DISPOSED'), false),
    );
  afterEach(() => expect(k.memory()).toMatchObject({ tensors: 0, usedBytes: 0 }));

  test('memory counts tensors and their bytes, and the pool keeps what is freed', () => {
    const tensor = k.empty([1000], 'float32');
    const { tensors, usedBytes } = k.memory();
    expect([tensors, usedBytes >= 4000 && usedBytes < 4400]).toEqual([1, true]);
    tensor.dispose();
    tensor.dispose();
    const { reservedBytes } = k.memory();
    expect(reservedBytes).toBeGreaterThanOrEqual(usedBytes);
    k.empty([1000], 'float32').dispose();
    expect(k.memory().reservedBytes).toBe(reservedBytes);
  });

  test('a result disposes all of its tensors, by hand or by using', async () => {
    let grad: Tensor;
    {
      using step = k.nllLossWithGrad(INPUT, LABELS);
      ({ grad } = step);
      expect(Object.getPrototypeOf(step)).toBe(Object.prototype);
      expect(k.memory().tensors).toBe(3);
    }
    expect(await isAlive(grad)).toBe(false);
    expectRefusal(() => k.logSoftmax(grad), 'DISPOSED', 'logSoftmax', 'input');
    expectRefusal(() => grad.reshape([6]), 'DISPOSED');
  });

  test('reshape shares memory, which is freed with its last handle', async () => {
    const tensor = k.tensor(INPUT);
    using flat = tensor.reshape([-1]);
    k.nllLossBackward(1, tensor, LABELS, { reduction: 'sum', out: tensor }).dispose();
    k.tensor(INPUT).dispose();
    expect(await flat.toArray()).toEqual([0, 0, -1, -1, 0, 0]);
    for (const shape of [[4], [-1, -1], [-2, -3], [1.5, 4], [-1, 0]])
      expectRefusal(() => flat.reshape(shape), 'INVALID_ARGUMENT', 'shape');
  });

  test("a tensor's shape cannot be changed from outside", () => {
    const shape = [2, 3];
    using tensor = k.empty(shape, 'float32');
    shape[0] = 1000;
    expect(() => (untyped(tensor).shape[0] = 1000)).toThrow(TypeError);
    expect(() => (untyped(tensor).size = 1000)).toThrow(TypeError);
    expect([tensor.shape, tensor.size]).toEqual([[2, 3], 6]);
  });

  test('a scope disposes what it made, except what it returns at any depth', async () => {
    using outer = k.tensor([1]);
    let dropped!: Tensor;
    const kept = k.scope(() => {
      dropped = k.logSoftmax(INPUT);
      const cyclic: Record<string, unknown> = { list: [k.tensor(outer)], map: new Map([[0, k.tensor([2])]]) };
      cyclic.self = cyclic;
      return { cyclic, step: k.nllLossWithGrad(dropped, LABELS), view: dropped.reshape([6]) };
    });
    const survivors = [
      untyped(kept.cyclic).list[0],
      untyped(kept.cyclic).map.get(0),
      kept.step.grad,
      kept.view,
    ];
    expect(await Promise.all([outer, ...survivors].map(isAlive))).toEqual([true, true, true, true, true]);
    expect(await isAlive(dropped)).toBe(false);
    for (const owned of [...survivors, kept.step]) owned.dispose();
  });

  test('what an inner scope returns belongs to the outer one', async () => {
    expect(await k.scope(() => k.scope(() => k.tensor([4])).item())).toBe(4);
  });

  test('a scope that throws disposes what it made', () => {
    expect(() => k.scope(() => (k.tensor([1]), expect.fail('from the scope')))).toThrow('from the scope');
  });

  test('a scope refuses an async function, before it runs', () => {
    const body = vi.fn(() => k.tensor([1]));
    expectRefusal(() => k.scope(async () => body()), 'INVALID_ARGUMENT', 'synchronous');
    expect(body).not.toHaveBeenCalled();
    expectRefusal(() => k.scope(() => Promise.resolve(body())), 'INVALID_ARGUMENT', 'synchronous');
  });

  test('results and scopes never dispose out', async () => {
    using grad = k.empty([2, 3], 'float32');
    k.scope(() => void k.nllLossWithGrad(INPUT, LABELS, { out: { grad } }));
    const step = k.nllLossWithGrad(INPUT, LABELS, { out: { grad } });
    expect(step.grad).toBe(grad);
    step.dispose();
    expect(await grad.read()).toEqual(Float32Array.of(0, 0, -0.5, -0.5, 0, 0));
  });

  test('out must fit, and is left alone if it does not', async () => {
    using out = k.tensor(INPUT);
    using wide = k.empty([], 'int32');
    expectRefusal(() => k.nllLoss(INPUT, LABELS, { out }), 'INVALID_ARGUMENT', 'out', 'float32 []', '[2, 3]');
    expectRefusal(
      () => k.nllLossWithGrad(INPUT, LABELS, { out: { grad: out, totalWeight: wide } }),
      'INVALID_ARGUMENT',
      'out.totalWeight',
      'int32',
    );
    expectRefusal(
      () => untyped(k).nllLossWithGrad(INPUT, LABELS, { out }),
      'INVALID_ARGUMENT',
      '{ out: { grad } }',
    );
    expectRefusal(
      () => untyped(k).nllLossWithGrad(INPUT, LABELS, { out: { gradient: out } }),
      'INVALID_ARGUMENT',
      'gradient',
    );
    expectRefusal(
      () => untyped(k).logSoftmax(INPUT, { out: INPUT.data }),
      'INVALID_ARGUMENT',
      'out',
      'empty()',
    );
    expect(await out.read()).toEqual(INPUT.data);
  });

  test('out may not overlap a view, an option or another out', () =>
    k.scope(() => {
      const [x, y, scalar] = [
        k.tensor(f32([2, 0, 0, 2], [2, 2])),
        k.tensor(f32([1, 0, 0, 1], [2, 2])),
        k.tensor(f32([1], [])),
      ];
      for (const overlapping of [
        () => k.logSoftmaxBackward(x, y, { out: x.reshape([2, 2]) }),
        () => k.gaussianNllLossBackward(1, x, x, 1, { out: { grad: x } }),
        () => k.gaussianNllLossBackward(1, x, [[0]], y, { out: { grad: x, gradVariance: x } }),
        () => k.nllLoss(x, [0, 0], { normalizer: scalar, out: scalar }),
        () => k.nllLossWithGrad(x, [0, 0], { out: { loss: scalar, totalWeight: scalar } }),
        () => k.binaryCrossEntropyBackward(1, x, y, { weight: x, out: x }),
      ]) {
        expectRefusal(overlapping, 'INVALID_ARGUMENT', 'overlaps');
      }
    }));

  test('a call that fails leaves no tensor behind', async () => {
    expectRefusal(() => k.nllLossWithGrad(INPUT, LABELS, { weight: [1] }), 'INVALID_ARGUMENT');
    const read = async () => k.scope(() => k.nllLossWithGrad(INPUT, [0, 9]).grad.read());
    await expect(read()).rejects.toMatchObject({ code: 'INVALID_DATA', op: 'nllLossWithGrad', index: 1 });
  });

  test('a tensor of another backend is refused, with a remedy', async () => {
    using other = await create();
    const foreign = other.tensor(INPUT);
    expectRefusal(() => k.logSoftmax(foreign), 'INVALID_ARGUMENT', 'input', 'another backend', 'read()');
    expectRefusal(() => k.logSoftmax(INPUT, { out: foreign }), 'INVALID_ARGUMENT', 'out', 'another backend');
  });

  test('a disposed backend refuses everything, and disposes twice harmlessly', async () => {
    const other = await create();
    const tensor = other.tensor([1]);
    other.dispose();
    other.dispose();
    for (const use of [
      () => other.tensor([1]),
      () => other.logSoftmax([1]),
      () => other.scope(() => 1),
      () => tensor.reshape([]),
    ]) {
      expectRefusal(use, 'DISPOSED');
    }
    await expect(other.sync()).rejects.toMatchObject({ code: 'DISPOSED' });
    expect(await isAlive(tensor)).toBe(false);
    tensor.dispose();
    expect(other.memory()).toEqual({ tensors: 0, usedBytes: 0, reservedBytes: 0 });
  });

  test('a dropped tensor is freed eventually, unless its memory was handed off', async () => {
    setFlagsFromString('--expose-gc');
    const collect = runInNewContext('gc');
    using other = await create();
    const property = { webgpu: 'buffer', cuda: 'pointer' }[name as string];
    const handle = property && untyped(other.tensor(f32([7])))[property];
    for (let i = 0; i < 100; i++) other.tensor(f32([i]));
    await vi.waitFor(() => (collect(), expect(other.memory().tensors).toBe(handle ? 1 : 0)), 20_000);
    if (handle)
      expect(await other.wrap(untyped({ [property]: handle, shape: [], dtype: 'float32' })).item()).toBe(7);
  });
});
