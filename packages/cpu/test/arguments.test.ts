import { describe, expect, onTestFinished, test } from 'vitest';
import { Launcher, SMALL_WORKSPACE_BYTES } from '../src/device/launcher.js';
import { openNative } from '../src/device/native/engine.js';
import { kernels, type Convert, type Kernel } from '../src/generated/arguments.js';
import { TUNING } from '../src/tuning.js';
import { hasEngine } from './engines.js';

describe.runIf(hasEngine.native)('an engine', () => {
  function convertInto(out: Float64Array, kernel: Kernel<Convert>): void {
    const engine = openNative({ threads: 1 });
    onTestFinished(() => engine.dispose());
    const allocate = (bytes: number) => ({ address: engine.allocate(bytes) });
    const borrow = (view: ArrayBufferView) => ({ address: engine.addressOf!(view), view });
    const values: Convert = {
      size: 2,
      from: { memory: borrow(Int32Array.of(3, 4)), dtype: 'int32' },
      to: { memory: borrow(out), dtype: 'float64' },
    };
    new Launcher(engine, allocate(SMALL_WORKSPACE_BYTES), TUNING).run(kernel, values, allocate);
  }

  test('runs a kernel whose arguments have their declared length', () => {
    const out = new Float64Array(2);
    convertInto(out, kernels.convert);
    expect([...out]).toEqual([3, 4]);
  });

  test.each([
    ['too few bytes', { bytes: kernels.convert.bytes - 8 }],
    ['too many bytes', { bytes: kernels.convert.bytes + 8 }],
    ["another kernel's arguments", { id: kernels.product.id }],
    ['a kernel that it lacks', { id: Object.keys(kernels).length }],
  ])('refuses %s, and writes nothing', (_, change) => {
    const out = new Float64Array(2);
    expect(() => convertInto(out, { ...kernels.convert, ...change })).toThrow(/comes from another build/);
    expect([...out]).toEqual([0, 0]);
  });
});
