import type { Backend, Tensor } from '@loglik/core';
import { columnMoments, standardise } from '../data/columns.js';
import type { Table } from '../data/table.js';
import { compute, FLOATS, operand, type Precision, type Resident } from '../fit/device.js';
import { OP } from './class-weights.js';

/** The search sees the columns as (x - centres) / scales. Any such numbers give the same fit, and good ones a quick one. */
export interface Features {
  readonly centres: Float64Array;
  readonly scales: Float64Array;
  /** The penalty on the weights of those columns. */
  readonly penalties: Float64Array;
  readonly input: Tensor;
  /** What is still to be taken from `input`, and then multiplied into it, to give them. */
  readonly shifts: Float64Array;
  readonly factors: Float64Array;
  /** The inverse factor of the typical curvature in one class's weights. */
  readonly whitener: Tensor | null;
}

/** Past this many columns, their Gram matrix costs more than the iterations that it saves. */
const MOST_WHITENED = 1024;
const SAMPLED_ROWS = 512;
/** It only steers the search, so it may be far above rounding. */
const JITTER: Readonly<Record<Precision, number>> = { float32: 1e-3, float64: 1e-9 };

function sampleOf({ rows, columns, values }: Table): Table {
  const sample = new Float64Array(SAMPLED_ROWS * columns);
  for (let i = 0; i < SAMPLED_ROWS; i++) {
    const at = Math.floor((i * rows) / SAMPLED_ROWS) * columns;
    sample.set(values.subarray(at, at + columns), i * columns);
  }
  return { rows: SAMPLED_ROWS, columns, values: sample };
}

/** Such a column loses no digit that matters if the weights are shifted and scaled in its place. */
function isTame(mean: number, spread: number): boolean {
  return Math.abs(mean) <= 8 * spread && (spread === 0 || Math.abs(Math.log10(spread)) < 8);
}

/** `curvature` is a typical one of the summed loss, in one logit. */
export async function featuresOf(
  k: Backend,
  dtype: Precision,
  x: Table,
  curvature: number,
  l2: number,
  resident: Resident,
): Promise<Features> {
  const { rows, columns: n } = x;
  const isWhitened = n <= MOST_WHITENED;
  const { means: centres, spreads } = columnMoments(
    OP,
    isWhitened && l2 > 0 && rows > SAMPLED_ROWS ? sampleOf(x) : x,
  );
  const scales = spreads.map((spread) => Math.sqrt(curvature * spread ** 2 + l2) || 1);
  const penalties = scales.map((scale) => l2 / scale ** 2);
  const staysRaw = centres.every((mean, j) => isTame(mean, spreads[j]!));
  if (!staysRaw) standardise(x, centres, scales, x.values);
  const input = resident.upload(operand(dtype, x.values, [rows, n]));
  const shifts = centres.map((centre) => (staysRaw ? centre : 0));
  const factors = scales.map((scale) => (staysRaw ? 1 / scale : 1));
  const features = { centres, scales, penalties, input, shifts, factors };
  if (!isWhitened) return { ...features, whitener: null };

  const [matrix] = await compute(k, () => [k.gram(input, { mean: operand(dtype, shifts) })]);
  const identity = new FLOATS[dtype](n * n);
  for (let i = 0; i < n; i++) {
    for (let j = 0; j <= i; j++) matrix[i * n + j]! *= (curvature / rows) * factors[i]! * factors[j]!;
    matrix[i * (n + 1)] = (matrix[i * (n + 1)]! + penalties[i]!) * (1 + JITTER[dtype]) || 1;
    identity[i * (n + 1)] = 1;
  }
  const shape = [n, n];
  return {
    ...features,
    whitener: resident.keep(() =>
      k.triangularSolve({ data: identity, shape }, k.cholesky({ data: matrix, shape })),
    ),
  };
}
