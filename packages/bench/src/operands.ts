// Every library gets the same numbers, so their results can be compared. python/operands.py makes them for Python.
import { type Workload, type WorkloadDtype, sizeOf } from './workload.js';

export type OperandSpec = { shape: number[] } & (
  | { kind: 'uniform'; dtype: WorkloadDtype; low: number; high: number }
  // The rows outside the `share` that has a class get -1.
  | { kind: 'labels'; dtype: 'int64'; classes: number; share: number }
  // Both have a dominant diagonal, and so are well conditioned. A factor is lower triangular.
  | { kind: 'factor' | 'covariance'; dtype: WorkloadDtype }
);

export type OperandData = Uint16Array | Float32Array | Float64Array | BigInt64Array;

export function uniform(
  { shape, dtype }: Pick<Workload, 'shape' | 'dtype'>,
  low = -3,
  high = 3,
): OperandSpec {
  return { kind: 'uniform', shape, dtype, low, high };
}

export function labels({ shape }: Workload, share = 1): OperandSpec {
  return { kind: 'labels', shape: shape.toSpliced(1, 1), dtype: 'int64', classes: shape[1]!, share };
}

export const factors = ({ shape, dtype }: Workload): OperandSpec => ({ kind: 'factor', shape, dtype });
export const covariances = ({ shape, dtype }: Workload): OperandSpec => ({
  kind: 'covariance',
  shape,
  dtype,
});

/** A prime, so that repeats line up with no row length. Drawing a billion values would take too long. */
const PERIOD = 1_000_003;
const SEED_STRIDE = 7919;
let draws: Float64Array | undefined;

function drawsFrom(seed: number): (index: number) => number {
  const table = (draws ??= Float64Array.from(
    { length: PERIOD },
    (_, i) => ((((i * i) % PERIOD) * 48271 + i * 16807) % PERIOD) / PERIOD,
  ));
  const start = (seed + 1) * SEED_STRIDE;
  return (index) => table[(start + index) % PERIOD]!;
}

const float = new Float32Array(1);
const floatBits = new Uint32Array(float.buffer);

/** The bits of the multiple of `step` at or below `value`. */
function halfBits(value: number, step: number, dtype: WorkloadDtype): number {
  float[0] = Math.floor(value / step) * step;
  const bits = floatBits[0]!;
  if (dtype === 'bfloat16' || float[0] === 0) return bits >>> 16;
  return ((bits >>> 16) & 0x8000) | (((bits & 0x7fffffff) >>> 13) - (112 << 10));
}

function fillMatrix(
  data: Float32Array | Float64Array,
  spec: OperandSpec,
  draw: (index: number) => number,
): number {
  const n = spec.shape.at(-1)!;
  const parts = spec.dtype === 'complex128' ? 2 : 1;
  for (let row = 0, at = 0; row < n; row++) {
    for (let column = 0; column < n; column++) {
      for (let part = 0; part < parts; part++, at++) {
        if (column < row) data[at] = (draw(at) - 0.5) / n;
        else if (column === row) data[at] = part ? 0 : 2 + draw(at);
        else if (spec.kind === 'factor') data[at] = 0;
        else data[at] = ((part ? -1 : 1) * (draw((column * n + row) * parts + part) - 0.5)) / n;
      }
    }
  }
  return n * n * parts;
}

/** Fills the start of `data` and returns the length that then repeats. */
function fillPeriod(data: OperandData, spec: OperandSpec, draw: (index: number) => number): number {
  const length = Math.min(PERIOD, data.length);
  if (spec.kind === 'labels') {
    const words = new Int32Array(data.buffer);
    for (let i = 0; i < length; i++) {
      // The first label is 0, so that the first sample of a gradient is always at a label.
      const u = i === 0 ? 0 : draw(i);
      words[2 * i] = u < spec.share ? Math.floor((u / spec.share) * spec.classes) : -1;
      words[2 * i + 1] = words[2 * i]! >> 31;
    }
  } else if (spec.kind === 'uniform') {
    const half = data instanceof Uint16Array;
    // Both 16-bit formats hold every multiple of this in the range exactly.
    const step = 2 ** Math.floor(Math.log2(Math.max(-spec.low, spec.high))) / 64;
    for (let i = 0; i < length; i++) {
      const value = spec.low + (spec.high - spec.low) * draw(i);
      data[i] = half ? halfBits(value, step, spec.dtype) : value;
    }
  } else {
    return fillMatrix(data as Float32Array | Float64Array, spec, draw);
  }
  return length;
}

const ARRAYS = {
  float16: Uint16Array,
  bfloat16: Uint16Array,
  float32: Float32Array,
  float64: Float64Array,
  complex128: Float64Array,
  int64: BigInt64Array,
};

/** `seed` is the operand's place among its workload's. `allocate` gives a buffer of at least that many bytes. */
export function generate(
  spec: OperandSpec,
  seed: number,
  allocate = (bytes: number): ArrayBuffer => new ArrayBuffer(bytes),
): OperandData {
  const Type = ARRAYS[spec.dtype];
  const length = sizeOf(spec.shape) * (spec.dtype === 'complex128' ? 2 : 1);
  const data = new Type(allocate(length * Type.BYTES_PER_ELEMENT), 0, length);
  const period = fillPeriod(data, spec, drawsFrom(seed));
  for (let filled = period; filled < length; filled *= 2) data.copyWithin(filled, 0, filled);
  return data;
}
