const single = new Float32Array(1);
const singleBits = new Uint32Array(single.buffer);

/** Rounds to odd, after which rounding to 16 bits gives what rounding once from float64 would. */
function toSingleBits(value: number): number {
  single[0] = value;
  const bits = singleBits[0]!;
  const rounded = single[0];
  if (rounded === value || Number.isNaN(value)) return bits;
  return (Math.abs(rounded) > Math.abs(value) ? bits - 1 : bits) | 1;
}

function narrowToBfloat16(bits: number): number {
  if ((bits & 0x7fffffff) > 0x7f800000) return 0x7fc0;
  return (bits + 0x7fff + ((bits >>> 16) & 1)) >>> 16;
}

function narrowToFloat16(bits: number): number {
  const sign = (bits >>> 16) & 0x8000;
  const magnitude = bits & 0x7fffffff;
  if (magnitude > 0x7f800000) return 0x7e00;
  if (magnitude >= 0x47800000) return sign | 0x7c00;
  if (magnitude >= 0x38800000)
    return sign | ((magnitude - 0x38000000 + 0xfff + ((magnitude >>> 13) & 1)) >>> 13);
  if (magnitude < 0x33000000) return sign;
  const shift = 126 - (magnitude >>> 23);
  const significand = (magnitude & 0x7fffff) | 0x800000;
  return sign | ((significand + (1 << (shift - 1)) - 1 + ((significand >>> shift) & 1)) >>> shift);
}

export function narrow(values: ArrayLike<number>, dtype: 'float16' | 'bfloat16', out: Uint16Array): void {
  if (values instanceof Float32Array) {
    const bits = new Int32Array(values.buffer, values.byteOffset, values.length);
    if (dtype === 'float16') for (let i = 0; i < bits.length; i++) out[i] = narrowToFloat16(bits[i]!);
    else for (let i = 0; i < bits.length; i++) out[i] = narrowToBfloat16(bits[i]!);
    return;
  }
  const narrowOne = dtype === 'float16' ? narrowToFloat16 : narrowToBfloat16;
  for (let i = 0; i < values.length; i++) out[i] = narrowOne(toSingleBits(values[i]!));
}

function widenFloat16(bits: number): number {
  const exponent = (bits >>> 10) & 31;
  const fraction = bits & 1023;
  const sign = bits & 0x8000 ? -1 : 1;
  if (exponent === 31) return fraction ? NaN : sign * Infinity;
  return sign * (exponent ? (1024 + fraction) * 2 ** (exponent - 25) : fraction * 2 ** -24);
}

let float16Values: Float32Array | undefined;

export function widen(bits: Uint16Array, dtype: 'float16' | 'bfloat16', out: Float32Array): void {
  if (dtype === 'bfloat16') {
    const outBits = new Int32Array(out.buffer, out.byteOffset, out.length);
    for (let i = 0; i < bits.length; i++) outBits[i] = bits[i]! << 16;
    return;
  }
  const table = (float16Values ??= Float32Array.from({ length: 65536 }, (_, i) => widenFloat16(i)));
  for (let i = 0; i < bits.length; i++) out[i] = table[bits[i]!]!;
}
