import { expect, test } from 'vitest';
import type { NativeDevice } from '../src/device/addon.js';
import { fromDriver } from '../src/device/errors.js';
import { Reads, STAGING_BYTES } from '../src/device/reads.js';

const CUDA_ERROR_LAUNCH_FAILED = 719;

/** Stands in for the addon. Its work never finishes, and once it is lost every call fails, as the driver's do. */
function doomedDevice() {
  const failure = Object.assign(new Error('unspecified launch failure'), {
    result: CUDA_ERROR_LAUNCH_FAILED,
  });
  const waiting: ((error: Error) => void)[] = [];
  let isLost = false;
  const call = () => {
    if (isLost) throw failure;
    return 64;
  };
  const native = {
    ...Object.fromEntries(
      ['stage', 'allocate', 'copy', 'createEvent', 'record', 'fetch'].map((name) => [name, call]),
    ),
    free() {},
    hasPassed: () => isLost,
    fetchAsync(_event: number, _to: ArrayBuffer, _from: number, done: (error: Error) => void) {
      if (isLost) setImmediate(done, failure);
      else waiting.push(done);
    },
  };
  const lose = () => {
    isLost = true;
    for (const done of waiting) setImmediate(done, failure);
  };
  return { reads: new Reads(native as unknown as NativeDevice), lose };
}

test('a lost device fails every pending read in order, and can still be closed', async () => {
  const { reads, lose } = doomedDevice();
  const outcomes: unknown[] = [];
  // Small and large reads, and a bare wait.
  const sizes = [4, 2 * STAGING_BYTES, 0, 4, 2 * STAGING_BYTES];
  sizes.forEach((bytes, i) => reads.start(64, bytes, (result) => outcomes.push([i, result])));
  expect(outcomes).toEqual([]);
  lose();
  await new Promise<void>((resolve) => reads.whenDrained(resolve));
  expect(outcomes).toEqual(sizes.map((_, i) => [i, expect.objectContaining({ code: 'DEVICE_LOST' })]));
}, 5000);

test.for([
  [2, 'OUT_OF_MEMORY', /dispose tensors/],
  [702, 'DEVICE_LOST', /watchdog.*restart it/],
  [719, 'DEVICE_LOST', /again in this process, so restart it/],
  [222, 'UNSUPPORTED', /update it/],
  [701, 'UNSUPPORTED', /still works/],
  [400, 'INVALID_ARGUMENT', /stream.*still works/],
  [999, 'DEVICE_LOST', /open a new backend/],
])("the driver's result %i is %s, with its own remedy", ([result, code, remedy]) => {
  const error = fromDriver(Object.assign(new Error('its own words'), { result }));
  expect(error).toMatchObject({ code, message: expect.stringMatching(remedy) });
  expect(error.message).toContain('its own words');
});
