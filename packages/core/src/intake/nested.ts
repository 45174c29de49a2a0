import type { TypedArray } from '../api/operand.js';
import { describe, invalidArgument, LoglikError } from '../errors.js';
import { MAX_NESTED_ROWS, MAX_RANK } from '../limits.js';
import { formatShape, nestedRows, readShape, type Shape, sizeOf } from '../shape.js';
import type { Intake } from './source.js';
import { allocateHost, type ArrayKind, kindOf, privateView } from './typed-array.js';

export interface Flattened {
  readonly shape: Shape;
  readonly data: TypedArray;
  /** `undefined` for plain numbers. */
  readonly kind: ArrayKind | undefined;
}

const BIGINTS: ArrayKind = { type: BigInt64Array, dtype: 'int64' };
const BOOLEANS: ArrayKind = { type: Uint8Array, dtype: 'uint8' };

export function isInt64(value: unknown): value is bigint {
  return typeof value === 'bigint' && value === BigInt.asIntN(64, value);
}

/** Follows first elements down to a number or a typed row. */
function probe(
  op: string,
  name: string,
  root: unknown,
  takesBooleans: boolean,
): { shape: Shape; leaf: unknown } {
  const sizes: number[] = [];
  let leaf = root;
  while (Array.isArray(leaf)) {
    if (sizes.length === MAX_RANK) {
      throw invalidArgument(op, `${name} contains itself, or is nested deeper than the limit of ${MAX_RANK}`);
    }
    sizes.push(leaf.length);
    leaf = sizes.at(-1) === 0 ? 0 : leaf[0];
  }
  const kind = kindOf(leaf);
  if (kind) sizes.push(privateView(op, name, leaf, kind).length);
  else if (
    typeof leaf !== 'number' &&
    typeof leaf !== 'bigint' &&
    !(takesBooleans && typeof leaf === 'boolean')
  ) {
    throw invalidArgument(op, `${name}${'[0]'.repeat(sizes.length)} must be a number, got ${describe(leaf)}`);
  }
  return { shape: readShape(op, `the shape of ${name}`, sizes), leaf };
}

export function flatten(
  intake: Intake,
  name: string,
  root: readonly unknown[],
  takesBooleans = false,
): Flattened {
  const { op } = intake;
  const { shape, leaf } = probe(op, name, root, takesBooleans);
  const rowKind = kindOf(leaf);
  const kind = typeof leaf === 'bigint' ? BIGINTS : typeof leaf === 'boolean' ? BOOLEANS : rowKind;
  const last = shape.length - 1;
  // Empty rows still take time to visit, and no limit on bytes bounds them.
  if (sizeOf(shape) === 0 && nestedRows(shape) > MAX_NESTED_ROWS) {
    const rule = `${name} ${formatShape(shape)} has more nested rows than the limit of ${MAX_NESTED_ROWS}`;
    throw new LoglikError('UNSUPPORTED', `${rule}; pass { data, shape }`, { op });
  }
  intake.checkBytes(name, sizeOf(shape) * (kind?.type.BYTES_PER_ELEMENT ?? 4));
  const data = allocateHost(op, kind?.type ?? Float64Array, sizeOf(shape));
  const path: number[] = [];
  let filled = 0;

  function refuse(depth: number, rule: string, got: string): never {
    const place = path.slice(0, depth).map((index) => `[${index}]`);
    throw invalidArgument(op, `${name}${place.join('')} must be ${rule}, got ${got}`);
  }

  function copyTypedRow(row: unknown, like: ArrayKind): void {
    if (kindOf(row) !== like) refuse(last, 'a typed array of the same type as the first row', describe(row));
    const view = privateView(op, name, row, like);
    if (view.length !== shape[last]) refuse(last, `of length ${shape[last]}, not ragged`, `${view.length}`);
    (data as Float64Array).set(view as Float64Array, filled);
    filled += view.length;
  }

  function copyPlainRow(row: readonly unknown[], length: number): void {
    for (let i = 0; i < length; i++) {
      const value = row[i];
      if (
        kind === BOOLEANS ? typeof value !== 'boolean' : kind ? !isInt64(value) : typeof value !== 'number'
      ) {
        path[last] = i;
        const rule = kind === BOOLEANS ? 'true or false' : kind ? 'a bigint that fits int64' : 'a number';
        refuse(last + 1, rule, describe(value));
      }
      data[filled++] = value as number;
    }
  }

  function visit(node: unknown, depth: number): void {
    if (depth === last && rowKind) return copyTypedRow(node, rowKind);
    const length = shape[depth]!;
    if (!Array.isArray(node)) refuse(depth, `a plain array of length ${length}`, describe(node));
    if (node.length !== length) refuse(depth, `of length ${length}, not ragged`, `${node.length}`);
    if (depth === last) return copyPlainRow(node, length);
    for (let i = 0; i < length; i++) {
      path[depth] = i;
      visit(node[i], depth + 1);
    }
  }

  visit(root, 0);
  return { shape, data, kind };
}
