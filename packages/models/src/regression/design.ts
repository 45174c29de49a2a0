import type { Backend, Tensor } from '@loglik/core';
import { columnMoments, standardise } from '../data/columns.js';
import { columnOf, type Table } from '../data/table.js';
import { compute, EPSILON, operand, type Precision, type Resident } from '../fit/device.js';
import { invalidData } from '../fit/errors.js';
import type { Pace } from '../fit/pace.js';
import { addScaled, dot, factorise } from '../math/dense.js';
import { OrthogonalBasis } from '../math/orthogonal-basis.js';
import { OP } from './families.js';

export interface Problem {
  readonly k: Backend;
  readonly dtype: Precision;
  readonly pace: Pace;
  readonly x: Table;
  readonly y: Float64Array;
  readonly names: readonly string[];
  readonly intercept: boolean;
  /** Their mean is 1, and `l2` is scaled to match. */
  readonly weights: Float64Array | null;
  readonly offset: Float64Array | null;
  readonly l2: number;
}

/** The columns as they are fitted: the intercept, then mixtures of the caller's that are far from dependent. */
export interface Design {
  readonly size: number;
  /** Rows of `stride` numbers. The offset, if there is one, is a last column whose coefficient is 1. */
  readonly values: Float64Array;
  readonly stride: number;
  readonly onDevice: Tensor;
  /** The weighted products of the columns, with `penalty`. */
  readonly gram: Float64Array;
  readonly penalty: Float64Array;
  /** For each of the caller's coefficients, its weights on the design's. */
  readonly recipes: readonly Float64Array[];
}

/** Columns that are less independent than this lose too many digits in a Gram matrix. */
const WELL_CONDITIONED: Readonly<Record<Precision, number>> = { float32: 3e-2, float64: 1e-5 };

export function withPenalty(
  products: ArrayLike<number>,
  { size, stride, penalty }: Pick<Design, 'size' | 'stride' | 'penalty'>,
): Float64Array {
  return penalty.map((entry, at) => entry + products[Math.floor(at / size) * stride + (at % size)]!);
}

async function finish(
  problem: Problem,
  resident: Resident,
  values: Float64Array,
  recipes: Float64Array[],
): Promise<Design> {
  const { k, dtype, x, weights, offset, l2, intercept } = problem;
  const size = recipes.length;
  const stride = size + Number(offset !== null);
  const penalty = new Float64Array(size * size);
  for (const recipe of l2 > 0 ? recipes.slice(Number(intercept)) : [])
    recipe.forEach(
      (share, i) => share && addScaled(penalty.subarray(i * size, (i + 1) * size), l2 * share, recipe),
    );
  const onDevice = resident.upload(operand(dtype, values, [x.rows, stride]));
  const [products] = await compute(k, () => [
    k.gram(onDevice, { weight: weights && operand(dtype, weights) }),
  ]);
  return {
    size,
    values,
    stride,
    onDevice,
    penalty,
    recipes,
    gram: withPenalty(products, { size, stride, penalty }),
  };
}

function refuseDependent({ names, intercept, l2 }: Problem, column: number, shares: Float64Array): never {
  const labels = [...(intercept ? ['the intercept'] : []), ...names.map((name) => JSON.stringify(name))];
  const parts = labels.filter((_, j) => Math.abs(shares[j] ?? 0) > 1e-6);
  const listed = `${parts.slice(0, 8).join(', ')}${parts.length > 8 ? ' and more' : ''}`;
  const cause =
    parts.length > 0
      ? `depends on ${listed}`
      : intercept
        ? 'is constant, so it depends on the intercept'
        : 'is all 0';
  const index = column - Number(intercept);
  throw invalidData(
    OP,
    `column ${index} of x, ${labels[column]}, ${cause}; leave it out, or ${l2 ? 'raise' : 'set'} l2`,
    index,
  );
}

/** Replaces the columns by orthogonal ones. `roundings` has the share of each that its numbers' rounding can be. */
async function orthogonalise(
  problem: Problem,
  design: Design,
  roundings: Float64Array,
): Promise<Float64Array[]> {
  const {
    x: { rows },
    weights,
    l2,
    intercept,
    pace,
  } = problem;
  const { size, values, stride, recipes } = design;
  const basis = new OrthogonalBasis();
  let rounding = 0;
  for (let j = 0; j < size; j++) {
    await pace.breathe();
    // The penalty is as a further row for each coefficient.
    const column = new Float64Array(rows + size);
    column.set(
      columnOf({ rows, columns: stride, values }, j).map((value, i) => value * Math.sqrt(weights?.[i] ?? 1)),
    );
    if (j > 0 || !intercept) column[rows + j] = Math.sqrt(l2) * recipes[j]![j]!;
    rounding = Math.max(rounding, roundings[j]!);
    const shares = basis.add(column, Math.sqrt(rows) * (1e-11 + 2 * rounding));
    if (shares) refuseDependent(problem, j, shares);
  }
  const mixtures = basis.recipes.map((recipe) => recipe.map((share) => share * Math.sqrt(rows)));
  for (let i = 0; i < rows; i++) {
    if (i % 1024 === 0) await pace.breathe();
    const row = values.subarray(i * stride, i * stride + size);
    for (let j = size - 1; j >= 0; j--) row[j] = dot(mixtures[j]!, row);
  }
  return recipes.map((recipe) => Float64Array.from(mixtures, (mixture) => dot(mixture, recipe)));
}

export async function designOf(problem: Problem, resident: Resident): Promise<Design> {
  const { x, intercept, offset, dtype } = problem;
  const first = Number(intercept);
  const size = first + x.columns;
  const stride = size + Number(offset !== null);
  const { means, spreads } = columnMoments(OP, x);
  const centres = intercept ? means : new Float64Array(x.columns);
  const epsilon = EPSILON[x.values instanceof Float32Array ? 'float32' : 'float64'];
  const isFlat = (j: number): boolean => spreads[j]! <= 2 * epsilon * Math.abs(means[j]!);
  const scales = spreads.map((spread, j) =>
    isFlat(j) ? Math.abs(means[j]!) || 1 : Math.hypot(spread, means[j]! - centres[j]!),
  );
  const values = new Float64Array(x.rows * stride);
  standardise(x, centres, scales, values.subarray(first), stride);
  for (let i = 0; intercept && i < x.rows; i++) values[i * stride] = 1;
  offset?.forEach((value, i) => (values[i * stride + size] = value));

  const recipes = Array.from({ length: size }, () => new Float64Array(size));
  const roundings = new Float64Array(size);
  if (intercept) recipes[0]![0] = 1;
  scales.forEach((scale, j) => {
    recipes[first + j]![first + j] = 1 / scale;
    if (intercept) recipes[0]![first + j] = -centres[j]! / scale;
    roundings[first + j] = (epsilon * Math.hypot(spreads[j]!, means[j]!)) / scale;
  });
  const design = await finish(problem, resident, values, recipes);
  if (
    !scales.some((_, j) => isFlat(j)) &&
    factorise(design.gram, size).independence > WELL_CONDITIONED[dtype]
  )
    return design;
  resident.dispose();
  return finish(problem, resident, values, await orthogonalise(problem, design, roundings));
}

/** Each row's product with `theta`, without the offset. */
export function linearOf({ values, stride, size }: Design, theta: Float64Array): Float64Array {
  const out = new Float64Array(values.length / stride);
  for (let i = 0; i < out.length; i++) {
    let sum = 0;
    for (let j = 0; j < size; j++) sum += values[i * stride + j]! * theta[j]!;
    out[i] = sum;
  }
  return out;
}
