import type { Backend, Tensor } from '@loglik/core';
import type { Encoded } from '../host-array.js';
import { isComplex } from '../precision.js';

const GUARD_BYTES = 256;
/** NaN in every float dtype, so that a kernel which uses what lies beside its input shows it. */
const GUARD = 0xff;

/** A tensor that lies inside a larger allocation. */
export interface Guarded {
  tensor: Tensor;
  isIntact(): Promise<boolean>;
}

/** Wraps `encoded` between two guard regions, `shift` elements past an aligned address where the backend allows it. */
export function guarded(backend: Backend, { data, shape, dtype }: Encoded, shift: number): Guarded {
  const startsAtZero = backend.name === 'webgpu';
  const start = startsAtZero ? 0 : GUARD_BYTES + shift * data.BYTES_PER_ELEMENT * (isComplex(dtype) ? 2 : 1);
  // WebGPU writes whole words.
  const end = start + (startsAtZero ? Math.ceil(data.byteLength / 4) * 4 : data.byteLength);
  const bytes = new Uint8Array(end + GUARD_BYTES).fill(GUARD);
  bytes.set(new Uint8Array(data.buffer, data.byteOffset, data.byteLength), start);
  const hasGuards = (all: Uint8Array): boolean =>
    [all.subarray(0, start), all.subarray(end)].every((guard) => guard.every((byte) => byte === GUARD));

  const whole = backend.tensor(bytes);
  if (!('buffer' in whole || 'pointer' in whole)) {
    const View = data.constructor as new (
      buffer: ArrayBuffer,
      offset: number,
      length: number,
    ) => Encoded['data'];
    const tensor = backend.wrap({ data: new View(bytes.buffer, start, data.length), shape, dtype });
    return { tensor, isIntact: async () => hasGuards(bytes) };
  }
  const source =
    'buffer' in whole
      ? { buffer: whole.buffer as object }
      : { pointer: (whole.pointer as bigint) + BigInt(start) };
  return { tensor: backend.wrap({ ...source, shape, dtype }), isIntact: () => whole.read().then(hasGuards) };
}
