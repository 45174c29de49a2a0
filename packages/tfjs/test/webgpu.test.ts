import { createCpu } from '@loglik/cpu';
import { type TfjsOps, createTfjsOps } from '@loglik/tfjs';
import { createWebGpu } from '@loglik/webgpu';
import '@tensorflow/tfjs-backend-cpu';
import * as tf from '@tensorflow/tfjs-core';
import { create, globals } from 'webgpu';
import { afterAll, beforeAll, describe, expect, it, vi } from 'vitest';
import { adapterSuite } from './adapter-suite.js';

// tfjs registers its backend only if `navigator.gpu` exists when it is imported.
Object.assign(globalThis, globals);
vi.stubGlobal('navigator', { gpu: create([]), userAgent: '' });
await import('@tensorflow/tfjs-backend-webgpu');

const isAvailable = (await navigator.gpu.requestAdapter()) !== null;
if (!isAvailable) {
  if (process.env.LOGLIK_REQUIRE?.split(',').includes('webgpu'))
    throw new Error('WebGPU is required, but has no adapter');
  console.warn("SKIPPED tfjs's webgpu backend: WebGPU has no adapter");
}

describe.skipIf(!isAvailable)("tfjs's webgpu backend", () => {
  let ops: TfjsOps;
  const deviceErrors: string[] = [];
  const gpu = () => tf.backend() as unknown as { device: GPUDevice };

  beforeAll(async () => {
    expect(await tf.setBackend('webgpu')).toBe(true);
    ops = await createTfjsOps(createWebGpu);
    gpu().device.addEventListener('uncapturederror', (event) => deviceErrors.push(event.error.message));
  });
  afterAll(() => {
    ops.backend.dispose();
    gpu().device.destroy();
    expect(deviceErrors).toEqual([]);
  });

  adapterSuite(() => ops);

  it('reads nothing back during a loss and its gradient, and keeps no buffer', async () => {
    const [logits, labels] = [tf.add(tf.zeros([2000, 4]), 1), tf.ones([2000])];
    const step = () =>
      tf.valueAndGrad((x) => ops.crossEntropy(tf.mul(x, 2), labels, { reduction: 'sum' }))(logits);
    // tfjs releases buffers when it next submits, which a read makes it do.
    async function bytesAfterStep() {
      const { value, grad } = step();
      await grad.data();
      tf.dispose([value, grad]);
      return (tf.memory() as { numBytesInGPU?: number }).numBytesInGPU;
    }
    const before = await bytesAfterStep();
    expect(before).toBeGreaterThan(0);

    const mapAsync = vi.spyOn(GPUBuffer.prototype, 'mapAsync');
    const { value, grad } = step();
    expect(mapAsync).not.toHaveBeenCalled();

    expect(await value.array()).toBeCloseTo(2000 * Math.log(4), 1);
    expect(mapAsync).toHaveBeenCalledOnce();
    expect([...(await grad.data())].slice(-4)).toEqual(
      [0.5, -1.5, 0.5, 0.5].map((x) => expect.closeTo(x, 4)),
    );
    tf.dispose([value, grad]);
    expect(await bytesAfterStep()).toBe(before);
  });

  it('refuses a factory, or a later tfjs backend, that does not match', async () => {
    await expect(createTfjsOps(createCpu)).rejects.toThrow('pass createWebGpu');
    await tf.setBackend('cpu');
    try {
      await expect(createTfjsOps(createWebGpu)).rejects.toThrow('pass createCpu');
      expect(() => ops.logSoftmax(tf.ones([2]))).toThrow('call createTfjsOps again');
    } finally {
      await tf.setBackend('webgpu');
    }
  });
});
