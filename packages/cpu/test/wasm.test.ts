import { execFileSync } from 'node:child_process';
import { createCpu } from '@loglik/cpu';
import { describe, expect, test } from 'vitest';
import { Heap } from '../src/device/wasm/heap.js';
import { hasEngine } from './engines.js';

const DISPOSAL = `
  const instantiate = WebAssembly.instantiate;
  let memory;
  WebAssembly.instantiate = async (...parameters) => {
    const instance = await instantiate(...parameters);
    if (instance.exports.mailbox) memory = new WeakRef(instance.exports.memory);
    return instance;
  };
  const isCollected = async (reference) => {
    await new Promise(setImmediate);
    gc();
    return reference.deref() === undefined;
  };
  require('@loglik/cpu').createCpu({ engine: 'wasm' }).then(async (k) => {
    globalThis.handles = [k, k.empty([1 << 20], 'float32'), k.crossEntropyWithGrad([[1, 2]], [0])];
    const buffer = new WeakRef(memory.deref().buffer);
    const before = await isCollected(buffer);
    k.dispose();
    console.log(JSON.stringify({ before, after: await isCollected(buffer) }));
  });`;

describe.runIf(hasEngine.wasm)('the WebAssembly engine', () => {
  test('lets go of its memory on dispose, while its tensors are still referenced', () => {
    const output = execFileSync(process.execPath, ['--expose-gc', '-e', DISPOSAL], {
      cwd: new URL('..', import.meta.url),
      encoding: 'utf8',
    });
    expect(JSON.parse(output)).toEqual({ before: false, after: true });
  });

  test('says why it cannot wrap, and what to do', async () => {
    const k = await createCpu({ engine: 'wasm' });
    expect(() => k.wrap({ data: new Float32Array(2), shape: [2] })).toThrow(
      expect.objectContaining({
        code: 'UNSUPPORTED',
        message: expect.stringMatching(/wasm.*no memory but their own.*tensor\(\)/),
      }),
    );
    k.dispose();
  });

  test.each([
    ['nllLossWithGrad', [0, 2 ** 33], [0]],
    ['crossEntropyWithGrad', [0, 2 ** 33], [0]],
    ['focalLossWithGrad', [0, 2 ** 33], [0]],
    ['binaryCrossEntropyWithGrad', [2 ** 33, 0], [2 ** 33, 0]],
  ] as const)(
    'takes an empty input to %s with an axis beyond its addresses',
    async (op, shape, targetShape) => {
      const k = await createCpu({ engine: 'wasm' });
      const { loss, grad } = k[op](k.empty(shape, 'float32'), k.empty(targetShape, 'int32'), {
        reduction: 'sum',
      });
      expect([await loss.item(), grad.shape]).toEqual([0, shape]);
      k.dispose();
    },
  );
});

test('the WebAssembly heap never overlaps blocks, joins freed ones, and survives running out', () => {
  const memory = new WebAssembly.Memory({ initial: 1, maximum: 16 });
  const heap = new Heap(memory, 100);
  const live = new Map<number, number>();
  let refusals = 0;
  for (let step = 1; step < 3000; step++) {
    const bytes = 64 * (1 + ((step * step) % 701));
    const address = heap.allocate(bytes);
    if (address === 0) {
      refusals++;
      for (const start of [...live.keys()].filter((_, i) => (i + step) % 3 === 0)) {
        heap.free(start);
        live.delete(start);
      }
      continue;
    }
    expect(address % 64).toBe(0);
    expect(address + bytes).toBeLessThanOrEqual(memory.buffer.byteLength);
    expect([...live].filter(([start, end]) => start < address + bytes && address < end)).toEqual([]);
    live.set(address, address + bytes);
  }
  expect(refusals).toBeGreaterThan(10);
  for (const start of live.keys()) heap.free(start);
  expect(heap.allocate(16 * 65536 - 128)).toBe(128);
});
