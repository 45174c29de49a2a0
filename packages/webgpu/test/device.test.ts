import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { createWebGpu } from '@loglik/webgpu';
import { afterEach, beforeEach, describe, expect, it, vi } from 'vitest';
import { gpu, plainDevice } from './adapter.js';

describe.skipIf(!gpu)('a borrowed device', () => {
  let device: GPUDevice;
  let k: Awaited<ReturnType<typeof createWebGpu>>;
  const halves = [-Math.LN2, -Math.LN2].map((x) => expect.closeTo(x, 5));

  beforeEach(async () => {
    device = await plainDevice();
    k = await createWebGpu({ device });
  });
  afterEach(() => {
    vi.restoreAllMocks();
    vi.unstubAllGlobals();
    k.dispose();
    device.destroy();
  });

  /** Makes the next allocation fail as the specification says that it does: later, and through an error scope. */
  function failNextAllocation() {
    const createBuffer = device.createBuffer.bind(device);
    const popErrorScope = device.popErrorScope.bind(device);
    vi.spyOn(device, 'createBuffer').mockImplementationOnce((descriptor) => {
      vi.spyOn(device, 'popErrorScope').mockImplementationOnce(async () => {
        await popErrorScope();
        return { message: 'no room' } as GPUError;
      });
      return createBuffer({ ...descriptor, usage: descriptor.usage | GPUBufferUsage.MAP_READ });
    });
  }

  it('outlives the backend', async () => {
    const pending = k.logSoftmax([3, 3]).toArray();
    k.dispose();
    expect(await pending).toEqual(halves);
    k = await createWebGpu({ device });
    expect(await k.tensor([1, 2]).toArray()).toEqual([1, 2]);
  });

  it('may allow large workgroups and yet only the default workgroup memory', async () => {
    const adapter = (await gpu!.requestAdapter())!;
    const { maxComputeInvocationsPerWorkgroup, maxComputeWorkgroupSizeX } = adapter.limits;
    const wide = await adapter.requestDevice({
      requiredLimits: { maxComputeInvocationsPerWorkgroup, maxComputeWorkgroupSizeX },
    });
    using backend = await createWebGpu({ device: wide });
    // A factor of ones is that of min(i, j) + 1, whose inverse is the matrix of second differences.
    const n = 160;
    const ones = Float32Array.from({ length: 2 * n * n }, (_, at) => 1 - (at % 2));
    const inverse = await backend
      .choleskyInverse(backend.tensor(ones, { shape: [n, n], dtype: 'complex64' }))
      .read();
    wide.destroy();
    const wanted = (i: number, j: number) => (i === j ? (i < n - 1 ? 2 : 1) : Math.abs(i - j) === 1 ? -1 : 0);
    const errors = ones.map(
      (isReal, at) => inverse[at]! - isReal * wanted(Math.floor(at / 2 / n), (at >> 1) % n),
    );
    expect(errors.filter((error) => !(Math.abs(error) < 1e-5))).toHaveLength(0);
  });

  it('must be a device', async () => {
    for (const wrong of [null, {}, 0]) {
      await expect(createWebGpu({ device: wrong as GPUDevice })).rejects.toMatchObject({
        code: 'INVALID_ARGUMENT',
        message: expect.stringContaining('device must be a GPUDevice'),
      });
    }
  });

  it('is needed where there is no adapter, which the factory explains', async () => {
    vi.stubGlobal('navigator', { gpu: { requestAdapter: async () => null } });
    await expect(createWebGpu()).rejects.toMatchObject({
      code: 'BACKEND_UNAVAILABLE',
      message: expect.stringMatching(/no adapter.*driver/),
    });
  });

  it('names its limit, and how to raise it, for a tensor that is too large', async () => {
    expect(k.info.maxTensorBytes).toBe(2 ** 27);
    expect(() => k.empty([2 ** 25 + 1], 'float32')).toThrow(
      expect.objectContaining({
        code: 'UNSUPPORTED',
        message: expect.stringMatching(/maxStorageBufferBindingSize is 134217728.*requiredLimits/),
      }),
    );
    expect(await k.tensor([1]).item()).toBe(1);
  });

  it('gets one submit of one pass from an op, and no new pipeline or error scope from a repeated one', async () => {
    const [logits, labels] = [k.tensor([[1, 2, 3]]), k.tensor([2], { dtype: 'int32' })];
    const step = () => k.crossEntropyWithGrad(logits, labels).dispose();
    for (let i = 0; i < 20; i++) step();
    const spies = [
      vi.spyOn(device.queue, 'submit'),
      vi.spyOn(GPUCommandEncoder.prototype, 'beginComputePass'),
      vi.spyOn(device, 'createComputePipeline'),
      vi.spyOn(device, 'pushErrorScope'),
    ];
    step();
    expect(spies.map((spy) => spy.mock.calls.length)).toEqual([1, 1, 0, 0]);
  });

  it('rejects pending reads and later work once it is lost', async () => {
    const tensor = k.tensor([1, 2, 3]);
    const pending = [tensor.read(), k.logSoftmax(tensor).read(), k.sync()];
    device.destroy();
    for (const outcome of await Promise.allSettled(pending)) {
      expect(outcome).toMatchObject({
        status: 'rejected',
        reason: { name: 'LoglikError', code: 'DEVICE_LOST' },
      });
    }
    await device.lost;
    expect(() => k.logSoftmax(tensor)).toThrow(expect.objectContaining({ code: 'DEVICE_LOST' }));
    await expect(tensor.read()).rejects.toMatchObject({ code: 'DEVICE_LOST' });
    await expect(k.sync()).rejects.toMatchObject({ code: 'DEVICE_LOST' });
  });

  it('carries a failed allocation to all that is computed from it, and to nothing else', async () => {
    const good = k.tensor([5, 5]);
    failNextAllocation();
    const bad = k.tensor([1, 1]);
    let derived = k.logSoftmax(bad);
    // More links than the driver lists one by one.
    for (let i = 0; i < 40; i++) derived = k.logSoftmax(derived);
    const unrelated = k.logSoftmax(good);
    for (const tensor of [derived, bad, derived]) {
      await expect(tensor.read()).rejects.toMatchObject({ code: 'OUT_OF_MEMORY' });
    }
    expect(await unrelated.toArray()).toEqual(halves);
    expect(await k.logSoftmax(good, { out: derived }).toArray()).toEqual(halves);
    bad.dispose();
    expect(await k.tensor([7, 8]).toArray()).toEqual([7, 8]);
    await k.sync();
  });

  it('reports a failure that no read has seen at the next sync, once', async () => {
    failNextAllocation();
    k.empty([1000], 'float32');
    await expect(k.sync()).rejects.toMatchObject({ code: 'OUT_OF_MEMORY' });
    await k.sync();
  });
});

describe.skipIf(!gpu)('a process', () => {
  const work = 'const k = await createWebGpu(); const read = k.logSoftmax([0]).item();';
  it.each([
    ['module', `import { createWebGpu } from '@loglik/webgpu'; ${work} console.log(await read);`],
    [
      'commonjs',
      `const { createWebGpu } = require('@loglik/webgpu'); (async () => { ${work} k.dispose(); console.log(await read); })();`,
    ],
  ])('exits by itself, as %s', async (type, program) => {
    const options = { cwd: fileURLToPath(new URL('..', import.meta.url)), timeout: 60_000 };
    const { stdout } = await promisify(execFile)(
      process.execPath,
      [`--input-type=${type}`, '-e', program],
      options,
    );
    expect(Number(stdout)).toBeCloseTo(0);
    expect(stdout).not.toBe('');
  });
});
