import {
  type Backend,
  type GaussianProcessKernel,
  type GaussianProcessLeaf,
  LoglikError,
} from '@loglik/core';
import { isList } from '../data/numbers.js';
import { FLOATS, precisionOf } from '../fit/device.js';

export type Field = 'variance' | 'lengthscale' | 'alpha' | 'period';

/** A leaf with any of the fields that a type can have. */
export type Leaf = Pick<GaussianProcessLeaf, 'type' | 'columns'> & {
  readonly [F in Field]?: number | ArrayLike<number>;
};

/** Where a leaf stands in its kernel. */
export interface Place {
  /** Such as `terms[1].terms[0].`, or empty for a kernel that is one leaf. */
  readonly path: string;
  /** Whether its variance is in the units of y². In a product, only the first term's is. */
  readonly hasUnits: boolean;
  /** How many terms of sums share that variance. */
  readonly shares: number;
}

/** One number of a kernel. They are in the order of `gradKernel`. */
export interface Parameter extends Place {
  readonly leaf: Leaf;
  readonly field: Field;
  readonly name: string;
  /** The columns that it acts on. */
  readonly columns: readonly number[];
  readonly value: number | undefined;
}

/** The op knows what a kernel may hold, and says so with no points to work on. */
export function checkKernel(op: string, k: Backend, kernel: GaussianProcessKernel, columns: number): void {
  const none = { data: new FLOATS[precisionOf(op, k, 'kernelMatrix')](0), shape: [0, columns] };
  try {
    k.kernelMatrix(none, none, kernel).dispose();
  } catch (error) {
    if (!(error instanceof LoglikError)) throw error;
    throw new LoglikError(error.code, error.message.replace('kernelMatrix: ', ''), { op });
  }
}

function fieldsOf({ type }: Leaf): Field[] {
  if (type === 'linear' || type === 'constant') return ['variance'];
  const last: Field[] = type === 'periodic' ? ['period'] : type === 'rationalQuadratic' ? ['alpha'] : [];
  return ['variance', 'lengthscale', ...last];
}

export function mapLeaves(
  kernel: GaussianProcessKernel,
  change: (leaf: Leaf, place: Place) => Leaf,
  place: Place = { path: '', hasUnits: true, shares: 1 },
): GaussianProcessKernel {
  if (kernel.type !== 'sum' && kernel.type !== 'product')
    return change(kernel as Leaf, place) as GaussianProcessKernel;
  const { type, terms } = kernel;
  const isSum = type === 'sum';
  const placeOf = (i: number): Place => ({
    path: `${place.path}terms[${i}].`,
    hasUnits: place.hasUnits && (isSum || i === 0),
    shares: isSum ? place.shares * terms.length : i === 0 ? place.shares : 1,
  });
  return { type, terms: terms.map((term, i) => mapLeaves(term, change, placeOf(i))) };
}

export function columnsOf({ columns }: Leaf, width: number): number[] {
  return Array.from(columns ?? Array(width).keys());
}

/** A lengthscale that is left out is one a column, so that each column's units are its own. */
function isPerColumn(leaf: Leaf, field: Field, width: number): boolean {
  return (
    field === 'lengthscale' &&
    (leaf[field] === undefined ? columnsOf(leaf, width).length > 1 : isList(leaf[field]))
  );
}

export function parametersOf(kernel: GaussianProcessKernel, width: number): Parameter[] {
  const parameters: Parameter[] = [];
  mapLeaves(kernel, (leaf, place) => {
    const columns = columnsOf(leaf, width);
    for (const field of fieldsOf(leaf)) {
      const [name, given] = [place.path + field, leaf[field]];
      if (!isPerColumn(leaf, field, width))
        parameters.push({ ...place, leaf, field, name, columns, value: given as number | undefined });
      else
        columns.forEach((column, i) => {
          const value = (given as ArrayLike<number> | undefined)?.[i];
          parameters.push({ ...place, leaf, field, name: `${name}[${i}]`, columns: [column], value });
        });
    }
    return leaf;
  });
  return parameters;
}

/** A plain copy of the kernel, with these as its parameters. */
export function withValues(
  kernel: GaussianProcessKernel,
  width: number,
  values: ArrayLike<number>,
): GaussianProcessKernel {
  let at = 0;
  return mapLeaves(kernel, (leaf) => {
    const columns = columnsOf(leaf, width);
    const next = (): number => values[at++]!;
    const fields = fieldsOf(leaf).map((field) => [
      field,
      isPerColumn(leaf, field, width) ? columns.map(next) : next(),
    ]);
    return { type: leaf.type, ...(Object.fromEntries(fields) as object), ...(leaf.columns && { columns }) };
  });
}
