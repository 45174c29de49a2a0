import type { Dtype } from '@loglik/core';
import { encode, sameShape, type Encoded, type Shape } from './host-array.js';
import { isComplex, isDouble, roundAll, roundoffOf } from './precision.js';
import { UNSPECIFIED, type Estimate } from './reference/outcome.js';

/** The allowance, in units of roundoff of the compute dtype, times a value's scale. */
const ROUNDOFFS = 256;

/** The error that is allowed for each unit of a value's scale. */
export const allowanceOf = (dtype: Dtype): number => ROUNDOFFS * roundoffOf(dtype);

/** The error that is allowed besides, where a value is not exact. */
export const underflowOf = (dtype: Dtype): number => (isDouble(dtype) ? 2 ** -1018 : 2 ** -124);

/** What a backend returned. */
export interface Found {
  shape: Shape;
  dtype: Dtype;
  values: ArrayLike<number>;
}

/** Says what is wrong with a result, or returns `undefined`. */
export type Judge = (found: Found) => string | undefined;

/**
 * The interval that each value of a result must lie in. Both ends are rounded to the result's dtype, so a 16-bit
 * result passes only if it is a correctly rounded float32 one, and overflow must give an infinity.
 */
export class Expectation {
  readonly #low: Float64Array;
  readonly #high: Float64Array;
  #poison: Encoded | undefined;

  constructor(readonly estimate: Estimate) {
    const { dtype, data, scale } = estimate;

    const allowance = allowanceOf(dtype);
    const underflow = underflowOf(dtype);
    const low = (this.#low = new Float64Array(data.length));
    const high = (this.#high = new Float64Array(data.length));
    for (let i = 0; i < data.length; i++) {
      const value = data[i]!;
      const magnitude = scale[i]!;
      if (!Number.isFinite(value) || magnitude === 0) {
        low[i] = high[i] = value;
      } else if (magnitude === UNSPECIFIED) {
        low[i] = -Infinity;
        high[i] = Infinity;
      } else if (magnitude > 0 && magnitude < Infinity) {
        low[i] = value - (allowance * magnitude + underflow);
        high[i] = value + (allowance * magnitude + underflow);
      } else {
        throw new Error(`the reference gives ${value} a scale of ${magnitude}`);
      }
    }
    roundAll(dtype, low);
    roundAll(dtype, high);
  }

  /** Contents for `out` that are wrong at every element. NaN also catches a kernel that scales the old contents by 0. */
  get poison(): Encoded {
    if (this.#poison) return this.#poison;
    const { shape, dtype, data } = this.estimate;
    const wrong = new Float64Array(data.length).fill(dtype === 'int32' ? -77 : NaN);
    for (let i = 0; i < data.length; i++) if (Number.isNaN(data[i])) wrong[i] = 12288;
    return (this.#poison = encode({ shape, dtype, data: wrong }));
  }

  readonly judge: Judge = ({ shape, dtype, values }) => {
    const wanted = this.estimate;
    if (dtype !== wanted.dtype || !sameShape(shape, wanted.shape)) {
      return `is ${dtype}[${shape}], not ${wanted.dtype}[${wanted.shape}]`;
    }
    const low = this.#low;
    const high = this.#high;
    if (values.length !== low.length) return `reads as ${values.length} values, not ${low.length}`;
    let first = -1;
    let wrong = 0;
    for (let i = 0; i < low.length; i++) {
      const value = values[i]!;
      if (value >= low[i]! && value <= high[i]!) continue;
      if (Number.isNaN(value) && (Number.isNaN(low[i]) || wanted.scale[i] === UNSPECIFIED)) continue;
      if (wrong++ === 0) first = i;
    }
    if (wrong === 0) return wanted.hermitian ? findAsymmetry(wanted, values) : undefined;
    const interval =
      high[first]! > low[first]! ? ` ± ${((high[first]! - low[first]!) / 2).toPrecision(2)}` : '';
    const value = high[first]! > low[first]! ? wanted.data[first] : low[first];
    return `${locate(wanted, first)} is ${values[first]}, not ${value}${interval} (${wrong} of ${low.length} values are wrong)`;
  };
}

/** A flat index as coordinates. */
function locate({ shape, dtype }: Estimate, index: number): string {
  let rest = isComplex(dtype) ? Math.floor(index / 2) : index;
  const coordinates = shape.toReversed().map((size) => {
    const coordinate = rest % size;
    rest = Math.floor(rest / size);
    return coordinate;
  });
  const part = isComplex(dtype) ? (index % 2 === 0 ? '.re' : '.im') : '';
  return `at [${coordinates.toReversed()}]${part}`;
}

function findAsymmetry(wanted: Estimate, values: ArrayLike<number>): string | undefined {
  const n = wanted.shape.at(-1)!;
  const parts = isComplex(wanted.dtype) ? 2 : 1;
  for (let start = 0; start < values.length; start += n * n * parts) {
    for (let i = 0; i < n; i++) {
      for (let j = 0; j <= i; j++) {
        const entry = start + (i * n + j) * parts;
        const mirrored = start + (j * n + i) * parts;
        if (Number.isNaN(values[entry])) continue;
        if (
          values[entry] !== values[mirrored] ||
          (parts === 2 && values[entry + 1] !== -values[mirrored + 1]!)
        ) {
          return `${locate(wanted, entry)} is not exactly the conjugate of its mirror image`;
        }
      }
    }
  }
  return undefined;
}
