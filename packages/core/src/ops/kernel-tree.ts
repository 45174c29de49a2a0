import type { TypedArray } from '../api/operand.js';
import { describe } from '../errors.js';
import { STORAGE } from '../intake/typed-array.js';
import { MAX_KERNEL_DEPTH, MAX_KERNEL_LEAVES } from '../limits.js';
import { choiceOption, type NumberRule, numberOption, type Options, readOptions } from '../options.js';
import type { KernelTree } from '../plans/index.js';
import { upload } from '../runtime/host-memory.js';
import type { OpCall } from '../runtime/op-call.js';
import type { PointDtype } from './point-sets.js';

interface LeafFields {
  /** Multiplies the leaf. Default 1. */
  readonly variance?: number;
  /** The columns of the points that the leaf reads. Default: all. */
  readonly columns?: readonly number[] | Int32Array;
}

interface DistanceLeafFields extends LeafFields {
  /** One for all of the leaf's columns, or one for each. Default 1. */
  readonly lengthscale?: number | readonly number[] | Float32Array | Float64Array;
}

/** A kernel that has no terms. Its parameters are positive: `variance`, then `lengthscale`, then `alpha` or `period`. */
export type GaussianProcessLeaf =
  | (DistanceLeafFields & { readonly type: 'rbf' | 'matern12' | 'matern32' | 'matern52' })
  | (DistanceLeafFields & { readonly type: 'rationalQuadratic'; readonly alpha?: number })
  | (DistanceLeafFields & { readonly type: 'periodic'; readonly period?: number })
  | (LeafFields & { readonly type: 'linear' | 'constant' });

/** The covariance of two points, as plain data: a leaf, or a sum or product of kernels with up to 16 leaves in all. */
export type GaussianProcessKernel =
  | GaussianProcessLeaf
  | { readonly type: 'sum' | 'product'; readonly terms: readonly GaussianProcessKernel[] };

/** Each type's parameters after `variance`, in the order that `KernelTree` numbers the types. */
const LEAF_PARAMETERS: Readonly<Record<GaussianProcessLeaf['type'], readonly string[]>> = {
  rbf: ['lengthscale'],
  matern12: ['lengthscale'],
  matern32: ['lengthscale'],
  matern52: ['lengthscale'],
  rationalQuadratic: ['lengthscale', 'alpha'],
  periodic: ['lengthscale', 'period'],
  linear: [],
  constant: [],
};
const LEAF_TYPES = Object.keys(LEAF_PARAMETERS) as GaussianProcessLeaf['type'][];
const TYPES = ['sum', 'product', ...LEAF_TYPES] as const;
const LEAF_WORDS = 5;
const JOIN_WORDS = 3;

const POSITIVE: NumberRule = { words: 'a positive finite number', holds: (x) => x > 0 && x < Infinity };
/** Up to these powers of two, a number and its reciprocal are both normal. */
const LARGEST_EXPONENT = { float32: 126, float64: 1022 };

interface Leaf {
  type: number;
  firstParameter: number;
  lengthscales: number;
  /** `null` for all of them. */
  columns: number[] | null;
}

/** A child is a leaf's index, or the complement of a join's. */
type Join = readonly [isProduct: boolean, left: number, right: number];

function isList(value: unknown): value is ArrayLike<unknown> {
  return Array.isArray(value) || (ArrayBuffer.isView(value) && 'length' in value);
}

/** A caller's kernel, checked and flattened. Reading it may run the caller's getters. */
export class KernelReader<M> {
  readonly parameters: number[] = [];
  readonly #leaves: Leaf[] = [];
  readonly #joins: Join[] = [];
  readonly #call: OpCall<M>;
  readonly #dtype: PointDtype;
  readonly #features: number;

  constructor(call: OpCall<M>, kernel: unknown, dtype: PointDtype, features: number) {
    this.#call = call;
    this.#dtype = dtype;
    this.#features = features;
    this.#readNode('kernel', kernel, 0);
  }

  /** Puts it on the device. */
  tree(): KernelTree<M> {
    const { parameters } = this;
    const leaves = this.#leaves;
    const node = (child: number): number => (child < 0 ? leaves.length + ~child : child);
    const listed = leaves.reduce((sum, { columns }) => sum + (columns?.length ?? 0), 0);
    // Leaves that read every column share one list.
    const everyColumn = leaves.length * LEAF_WORDS + this.#joins.length * JOIN_WORDS;
    let next = everyColumn + this.#features;
    const structure = new Int32Array(next + listed);
    for (let column = 0; column < this.#features; column++) structure[everyColumn + column] = column;
    leaves.forEach(({ type, firstParameter, lengthscales, columns }, i) => {
      const range = columns ? [next, columns.length] : [everyColumn, this.#features];
      structure.set([type, firstParameter, lengthscales, ...range], i * LEAF_WORDS);
      if (columns) structure.set(columns, next);
      next += columns?.length ?? 0;
    });
    this.#joins.forEach(([isProduct, left, right], i) => {
      structure.set(
        [Number(isProduct), node(left), node(right)],
        leaves.length * LEAF_WORDS + i * JOIN_WORDS,
      );
    });
    const numbers = new STORAGE[this.#dtype](2 * parameters.length) as Float64Array;
    parameters.forEach((value, i) => {
      numbers[i] = value;
      numbers[parameters.length + i] = 1 / value;
    });
    return {
      leaves: leaves.length,
      parameters: parameters.length,
      structure: this.#upload(structure),
      numbers: this.#upload(numbers),
    };
  }

  #upload(data: TypedArray): M {
    const memory = this.#call.scratch(data.byteLength);
    upload(this.#call.runtime.driver, memory, data);
    return memory;
  }

  #readNode(name: string, given: unknown, depth: number): number {
    const call: OpCall<M> = this.#call;
    if (typeof given !== 'object' || given === null || !('type' in given) || given.type === undefined)
      call.refuse(`${name} must be an object with a type, as in { type: 'rbf' }, got ${describe(given)}`);
    const type = choiceOption(call.op, `${name}.type`, given.type, TYPES);
    if (type !== 'sum' && type !== 'product') {
      const keys = ['type', 'variance', ...LEAF_PARAMETERS[type], 'columns'];
      return this.#readLeaf(name, type, readOptions(call.op, given, keys, name));
    }
    const { terms } = readOptions(call.op, given, ['type', 'terms'], name);
    if (!Array.isArray(terms) || terms.length === 0)
      call.refuse(`${name}.terms must be an array of at least one kernel, got ${describe(terms)}`);
    if (depth === MAX_KERNEL_DEPTH)
      call.refuse(`kernel nests more than ${MAX_KERNEL_DEPTH} sums and products, or is a term of itself`);
    let node = this.#readNode(`${name}.terms[0]`, terms[0], depth + 1);
    for (let i = 1; i < terms.length; i++) {
      const term = this.#readNode(`${name}.terms[${i}]`, terms[i], depth + 1);
      node = ~(this.#joins.push([type === 'product', node, term]) - 1);
    }
    return node;
  }

  #readLeaf(name: string, type: GaussianProcessLeaf['type'], fields: Options): number {
    if (this.#leaves.length === MAX_KERNEL_LEAVES)
      this.#call.refuse(`kernel may have up to ${MAX_KERNEL_LEAVES} leaves, and ${name} is one more`);
    const columns =
      fields.columns === undefined ? null : this.#readColumns(`${name}.columns`, fields.columns);
    const firstParameter = this.parameters.length;
    const [scale, last] = LEAF_PARAMETERS[type];
    this.#readParameter(`${name}.variance`, fields.variance);
    if (scale) this.#readLengthscales(`${name}.${scale}`, fields[scale], columns?.length ?? this.#features);
    const lengthscales = this.parameters.length - firstParameter - 1;
    if (last) this.#readParameter(`${name}.${last}`, fields[last]);
    return this.#leaves.push({ type: LEAF_TYPES.indexOf(type), firstParameter, lengthscales, columns }) - 1;
  }

  #readColumns(name: string, given: unknown): number[] {
    const call: OpCall<M> = this.#call;
    if (!isList(given) || given.length === 0)
      call.refuse(`${name} must be an array of at least one column, got ${describe(given)}`);
    const columns = new Set<number>();
    for (let i = 0; i < given.length; i++) {
      const column = given[i];
      if (typeof column !== 'number' || !Number.isInteger(column) || column < 0 || column >= this.#features) {
        const rule = `a whole number from 0 and below ${this.#features}, the points' columns`;
        call.refuse(`${name}[${i}] must be ${rule}, got ${describe(column)}`);
      }
      if (columns.has(column)) call.refuse(`${name} has column ${column} twice`);
      columns.add(column);
    }
    return [...columns];
  }

  #readLengthscales(name: string, given: unknown, columns: number): void {
    if (!isList(given)) return this.#readParameter(name, given);
    if (given.length !== columns) {
      const rule = `one number, or an array with one for each of the leaf's ${columns} columns`;
      this.#call.refuse(`${name} must be ${rule}, got an array of ${given.length}`);
    }
    // A hole is a mistake, and takes no default.
    for (let i = 0; i < columns; i++) this.#readParameter(`${name}[${i}]`, given[i] ?? null);
  }

  #readParameter(name: string, given: unknown): void {
    const value = numberOption(this.#call.op, name, given, 1, POSITIVE);
    const exponent = LARGEST_EXPONENT[this.#dtype];
    if (Math.max(value, 1 / value) > 2 ** exponent)
      this.#call.refuse(
        `${name} must be from 2^-${exponent} to 2^${exponent} in ${this.#dtype}, got ${value}`,
      );
    this.parameters.push(value);
  }
}
