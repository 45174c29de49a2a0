import type { Dtype } from '@loglik/core';
import { CaseTable, type Case, type Row, type Spec } from '../cases/case.js';
import { generate } from '../host-array.js';
import { FLOAT_DTYPES, INTEGER_DTYPES, isComplex, isInteger } from '../precision.js';
import type { Random } from '../random.js';
import { estimate, type Outcome } from '../reference/outcome.js';
import { arrayAt, type Delivery, type TestCall } from '../test-call.js';
import type { Suite } from '../tested-op.js';

/** A copy in another dtype: each value is rounded once, with no allowance. */
function reference(call: TestCall): Outcome {
  const source = arrayAt(call, 0);
  const result = estimate(source.shape, call.options.dtype ?? source.dtype);
  const step = isComplex(result.dtype) && !isComplex(source.dtype) ? 2 : 1;
  source.data.forEach((value, i) => (result.data[i * step] = value));
  return { results: { result } };
}

/** `dtype` is the float one of the pair. */
interface TensorSpec extends Spec {
  from?: Dtype;
  to?: Dtype;
  delivery: Delivery;
}

const TIES = [0.5, 1.5, 2.5, 257, 2049, 2051, 2 ** 24 + 1, 2 ** -25, 3 * 2 ** -25];
/** Rounding twice, through float32 or float64, takes these for ties. */
const PAST_TIES = [
  1 + 2 ** -8 + 2 ** -40,
  1 + 2 ** -11 + 2 ** -40,
  2 ** 30 + 2 ** 22 + 1,
  2 ** 40 + 2 ** 16 + 1,
];
const INTEGER_ENDS = [0, 255, 256, 2 ** 31, 2 ** 32 + 1];
const FLOAT_ENDS = [2 ** -24, 1e-5, 2 ** -14, 65504, 65519, 65520, 70000, 3.4e38, 1e39, Infinity, NaN];
const EDGES = [TIES, PAST_TIES, INTEGER_ENDS, FLOAT_ENDS].flat().flatMap((value) => [value, -value]);

function tensorCall(
  { shape, dtype, from = dtype, to = dtype, delivery }: TensorSpec,
  random: Random,
): TestCall {
  const value = (i: number): number => {
    const chosen = EDGES[i] ?? random.uniform(-300, 300);
    // A float64 cannot hold the largest int64, and the contract leaves floats that no integer holds open.
    return isInteger(from) || isInteger(to) ? Math.max(Math.min(chosen || 0, 2 ** 50), -(2 ** 50)) : chosen;
  };
  return { operands: [generate(shape, from, value)], options: { dtype: to }, delivery };
}

function cases(): Case[] {
  const table = new CaseTable<TensorSpec>(FLOAT_DTYPES, tensorCall);
  const onDevice = { shape: [131], delivery: 'fresh' } as const;
  for (const dtype of FLOAT_DTYPES) {
    const sources = [...FLOAT_DTYPES, ...INTEGER_DTYPES].filter(
      (from) => isComplex(dtype) || !isComplex(from),
    );
    const rows = sources.map((from): Row<TensorSpec> => ({ ...onDevice, from }));
    const hosted = rows.map((row): Row<TensorSpec> => ({ ...row, delivery: 'host' }));
    const sized = [0, 1, 2, 70001].map((size): Row<TensorSpec> => ({
      ...onDevice,
      shape: [size],
      from: 'float32',
    }));
    const toIntegers = isComplex(dtype)
      ? []
      : INTEGER_DTYPES.map((to): Row<TensorSpec> => ({ ...onDevice, to }));
    table.add('convert', { quick: rows, default: [...hosted, ...sized, ...toIntegers] }, { dtypes: [dtype] });
  }
  return table.cases;
}

export const conversion: Suite = {
  name: 'tensor',
  methods: [{ name: 'tensor', results: ['result'] }],
  reference,
  cases,
};
