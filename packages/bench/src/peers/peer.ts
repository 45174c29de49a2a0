import type { WorkloadDtype } from '../workload.js';

export type HostData = Float32Array | Float64Array | Int32Array;

/** A workload has up to seven, and its calls name only those. */
export type Operands<T> = [T, T, T, T, T, T, T];

// A method, so that a peer of any array type is a `Peer<unknown>`.
interface FormHolder<T> {
  run(...operands: Operands<T>): T[];
}

/** Starts the work on the operands, and returns the results in loglik's order. */
export type Form<T> = FormHolder<T>['run'];

/** Ways to write a workload, by name. */
export type Forms<T> = Record<string, Form<T>>;

/** What the matrix workloads are composed from. Every function works on a batch, and leaves its arguments alive. */
export interface MatrixAlgebra<T> {
  add(a: T, b: T): T;
  scaled(a: T, scale: number): T;
  product(a: T, b: T): T;
  transposed(a: T): T;
  /** The lower triangle, with its diagonal scaled. */
  lower(a: T, diagonalScale?: number): T;
  identityLike(a: T): T;
  /** Vectors as matrices of one column. */
  columns(vectors: T): T;
  /** With one batch axis. */
  stacked(a: T): T;
  /** For each of the means, a matrix of the rows less that mean. */
  centred(rows: T, means: T): T;
  /** `weights` has a vector for each matrix. */
  scaledRows(a: T, weights: T): T;
  /** The sum of each row's squares. */
  rowSquares(a: T): T;
  total(a: T): T;
  /** One for each matrix. */
  logDiagonalSums(a: T): T;
  logDiagonalTotal(a: T): T;
  cholesky(a: T): T;
  invertFactor(factor: T): T;
  /** (factor · factorᵀ)⁻¹ · rhs */
  solve(factor: T, rhs: T): T;
  /** factor⁻¹ · rhs */
  solveLower(factor: T, rhs: T): T;
  /** factor⁻ᵀ · rhs */
  solveAdjoint(factor: T, rhs: T): T;
}

/** A JavaScript library, whose arrays have the type `T`. */
export interface Peer<T> {
  dtypes: readonly WorkloadDtype[];
  upload(data: HostData, shape: number[]): T;
  read(array: T): Promise<ArrayLike<number>>;
  dispose(array: T): void;
  /** Waits for a GPU. */
  sync?(): Promise<unknown>;
}

export function mapForms<T>(forms: Forms<T> | undefined, wrap: (form: Form<T>) => Form<T>): Forms<T> {
  return Object.fromEntries(Object.entries(forms ?? {}).map(([name, form]) => [name, wrap(form)]));
}

/** Into how many parts to cut a deep product, whose small result would leave most of a GPU idle. */
export function partsOfDepth(depth: number): number {
  return (depth >= 2 ** 14 && [250, 256].find((parts) => depth % parts === 0)) || 1;
}

/** The arrays that a call makes on the way to its results, for a library that frees nothing by itself. */
export class Temporaries<T> {
  readonly #arrays = new Set<T>();
  readonly #dispose: (array: T) => void;

  constructor(dispose: (array: T) => void) {
    this.#dispose = dispose;
  }

  readonly add = (array: T): T => (this.#arrays.add(array), array);

  readonly freedAfter =
    (form: Form<T>): Form<T> =>
    (...operands) => {
      const results = form(...operands);
      for (const array of this.#arrays) if (!results.includes(array)) this.#dispose(array);
      this.#arrays.clear();
      return results;
    };
}
