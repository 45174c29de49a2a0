import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { createWebGpu, type Tensor } from '@loglik/webgpu';
import { afterAll, beforeAll, describe, expect, it, vi } from 'vitest';
import { gpu, plainDevice } from './adapter.js';

describe.skipIf(!gpu)('hand-off', () => {
  let device: GPUDevice;
  let k: Awaited<ReturnType<typeof createWebGpu>>;
  const usage = GPUBufferUsage.STORAGE | GPUBufferUsage.COPY_SRC | GPUBufferUsage.COPY_DST;

  beforeAll(async () => {
    device = await plainDevice();
    k = await createWebGpu({ device });
  });
  afterAll(() => {
    k.dispose();
    device.destroy();
  });

  function bufferOf(data: ArrayBufferView<ArrayBuffer>) {
    const buffer = device.createBuffer({ size: data.byteLength, usage });
    device.queue.writeBuffer(buffer, 0, data);
    return buffer;
  }

  /** Reads as the device's owner would, with no help from the backend. */
  async function contentsOf(buffer: GPUBuffer, size = buffer.size) {
    const staging = device.createBuffer({ size, usage: GPUBufferUsage.MAP_READ | GPUBufferUsage.COPY_DST });
    const encoder = device.createCommandEncoder();
    encoder.copyBufferToBuffer(buffer, 0, staging, 0, size);
    device.queue.submit([encoder.finish()]);
    await staging.mapAsync(GPUMapMode.READ);
    return staging.getMappedRange().slice(0);
  }

  it("has submitted an op before it returns, so that the owner's next command sees the result", async () => {
    const { buffer } = k.nllLossBackward(2, [[0, 0, 0]], [1]);
    expect(buffer.usage & usage).toBe(usage);
    expect([...new Float32Array(await contentsOf(buffer, 12))]).toEqual([0, -2, 0]);
  });

  it('hands over NaN, and not a plausible gradient, after a bad label', async () => {
    const grad = k.nllLossBackward(1, [[0], [0]], [0, 9], { reduction: 'sum' });
    expect([...new Float32Array(await contentsOf(grad.buffer, 8))]).toEqual([-1, NaN]);
    await expect(grad.read()).rejects.toMatchObject({ code: 'INVALID_DATA', index: 1 });
  });

  it('names the first bad label and its value, when several workgroups each meet one', async () => {
    const labels = new Int32Array(9000).fill(-7, 8000).fill(77, 5000, 5001);
    const grad = k.nllLossBackward(1, k.empty([9000, 3], 'float32'), labels, { reduction: 'sum' });
    await expect(grad.read()).rejects.toMatchObject({ index: 5000, message: expect.stringContaining('77') });
  });

  it('wraps a buffer with no copy, and leaves it alive', async () => {
    const buffer = bufferOf(Float32Array.of(1, 2, 3));
    const tensor = k.wrap({ buffer, shape: [3], dtype: 'float32' });
    device.queue.writeBuffer(buffer, 4, Float32Array.of(7));
    expect(await tensor.toArray()).toEqual([1, 7, 3]);
    expect(tensor.buffer).toBe(buffer);
    tensor.dispose();
    expect([...new Float32Array(await contentsOf(buffer))]).toEqual([1, 7, 3]);
  });

  it('binds a buffer that is wrapped again as before, unless its size differs', async () => {
    const buffer = bufferOf(Float32Array.of(0, 0, 0, 0, 0, 0, 0, 0));
    const uniform = (size: number) =>
      k.scope(() => k.logSoftmax(k.wrap({ buffer, shape: [size], dtype: 'float32' })).read());
    const reads = [uniform(4)];
    const create = vi.spyOn(device, 'createBindGroup');
    reads.push(uniform(4));
    expect(create).not.toHaveBeenCalled();
    reads.push(uniform(8));
    create.mockRestore();
    const probabilities = (await Promise.all(reads)).map((logs) => Math.exp(logs.at(-1)!));
    expect(probabilities).toEqual([1 / 4, 1 / 4, 1 / 8].map((p) => expect.closeTo(p)));
  });

  it('lets go of a bind group that would keep a wrapped buffer alive', async () => {
    const create = vi.spyOn(device, 'createBindGroup');
    k.scope(
      () => void k.logSoftmax(k.wrap({ buffer: bufferOf(Float32Array.of(1)), shape: [1], dtype: 'float32' })),
    );
    const group = new WeakRef(create.mock.results[0]!.value);
    create.mockRestore();
    await k.sync();
    setFlagsFromString('--expose-gc');
    const collect = runInNewContext('gc');
    await vi.waitFor(() => {
      collect();
      expect(group.deref()).toBeUndefined();
    });
  });

  const losses = {
    nllLoss: (input: Tensor<'float32' | 'bfloat16'>, o: object) => k.nllLossWithGrad(input, [0, 2, 1], o),
    crossEntropy: (input: Tensor<'float32' | 'bfloat16'>, o: object) =>
      k.crossEntropyWithGrad(input, [0, 2, 1], o),
    focalLoss: (input: Tensor<'float32' | 'bfloat16'>, o: object) =>
      k.focalLossWithGrad(input, [0, 2, -1], o),
    gaussianNllLoss: (input: Tensor<'float32' | 'bfloat16'>, o: object) =>
      k.gaussianNllLossWithGrad(input, [[1], [2], [3]], 2, o),
  };
  const cases = Object.keys(losses).flatMap((name) => [
    [name, 'float32'],
    [name, 'bfloat16'],
  ]) as [keyof typeof losses, 'float32' | 'bfloat16'][];

  it.each(cases)("%s in place on %s leaves the owner's bytes beyond the tensor", async (name, dtype) => {
    const unwrapped = k.tensor([1, 2, 3, -1, 0.5, 0, 4, -2, 1], { shape: [3, 3], dtype });
    const bytes = 9 * (dtype === 'float32' ? 4 : 2);
    const data = new Uint8Array(await contentsOf(unwrapped.buffer, 64)).fill(0xab, bytes);
    const buffer = bufferOf(data);
    const input = k.wrap({ buffer, shape: [3, 3], dtype });
    const [got, want] = [losses[name](input, { out: { grad: input } }), losses[name](unwrapped, {})];
    expect(await got.loss.item()).toBeCloseTo(await want.loss.item(), 5);
    expect([...(await input.read())]).toEqual([...(await want.grad.read())].map((x) => expect.closeTo(x, 5)));
    expect(new Uint8Array(await contentsOf(buffer), bytes)).toEqual(data.slice(bytes));
  });

  it('refuses what it cannot wrap, and an out that overlaps', () => {
    const wrap = (buffer: object) => k.wrap({ buffer: buffer as GPUBuffer, shape: [4], dtype: 'float32' });
    expect(() => wrap({})).toThrow('buffer must be a GPUBuffer');
    expect(() => wrap(device.createBuffer({ size: 12, usage }))).toThrow('has 12 bytes');
    expect(() => wrap(device.createBuffer({ size: 16, usage: GPUBufferUsage.COPY_SRC }))).toThrow('STORAGE');
    const tensor = k.tensor([1, 2, 3, 4]);
    expect(() => k.logSoftmax(tensor, { out: wrap(tensor.buffer) })).toThrow('overlaps');
  });

  it('computes from a buffer that cannot be copied, and says why it cannot read it', async () => {
    const buffer = device.createBuffer({ size: 4, usage: GPUBufferUsage.STORAGE });
    const tensor = k.wrap({ buffer, shape: [1], dtype: 'float32' });
    expect(await k.logSoftmax(tensor).item()).toBeCloseTo(0);
    await expect(tensor.read()).rejects.toThrow('COPY_SRC');
  });

  it('gives an error, never zeros, for all that comes from a destroyed buffer', async () => {
    const buffer = bufferOf(Float32Array.of(1, 1));
    const tensor = k.wrap({ buffer, shape: [2], dtype: 'float32' });
    const before = k.logSoftmax(tensor);
    buffer.destroy();
    const after = k.logSoftmax(k.logSoftmax(tensor));
    for (const spoilt of [after, tensor]) {
      await expect(spoilt.read()).rejects.toMatchObject({ name: 'LoglikError', code: 'INVALID_ARGUMENT' });
    }
    expect((await before.read())[0]).toBeCloseTo(-Math.LN2);
    await k.sync();
  });

  it("gives an error for another device's buffer", async () => {
    const other = await plainDevice();
    const tensor = k.wrap({ buffer: other.createBuffer({ size: 8, usage }), shape: [2], dtype: 'float32' });
    await expect(k.logSoftmax(tensor).read()).rejects.toMatchObject({ code: 'INVALID_ARGUMENT' });
    other.destroy();
  });
});
