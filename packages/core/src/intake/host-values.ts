import type { TypedArray } from '../api/operand.js';
import type { Dtype } from '../dtype.js';
import type { Shape } from '../shape.js';
import { decode } from './convert-host.js';
import { readHost } from './host.js';
import { allocateHost } from './typed-array.js';

export interface HostValues {
  readonly shape: Shape;
  /** `null` for plain numbers. */
  readonly dtype: Dtype | null;
  /** Dense, with 16-bit floats widened. It may be the caller's own memory. */
  readonly values: TypedArray;
}

/** Reads any operand but a tensor, for code that works on it before it goes to a device. */
export function readHostValues(op: string, name: string, value: unknown): HostValues {
  const { shape, dtype, data } = readHost(
    { op, checkBytes() {}, stage: (type, length) => allocateHost(op, type, length) },
    name,
    value,
    { takesBooleans: true },
  );
  return { shape, dtype, values: decode(op, data, dtype) };
}
