import * as np from 'numpy-ts';
import { sizeOf } from '../workload.js';
import { type MatrixAlgebra, type Peer, Temporaries } from './peer.js';

export type NumpyTsArray = np.NDArray;
type T = NumpyTsArray;

/** numpy-ts is fast only while its arrays fit in its WebAssembly memory, so a call frees each one that it makes. */
const temporaries = new Temporaries<T>((array) => array.dispose());
const temporary = (array: unknown): T => temporaries.add(array as T);
export const tidied = temporaries.freedAfter;

const scalar = (value: number): T => np.array([value]);
const values = (array: T): Float32Array => array.data as Float32Array;

/** In two stages, since one long sum loses its accuracy. */
const total = (x: T): number =>
  Number(np.sum(temporary(np.sum(x.reshape(x.size % 16 ? x.shape[0]! : 16, -1), 1))));

/** Visits the flat index of each position's label. A loop over the data is faster than any of its ops. */
function forEachLabel(labels: T, shape: number[], visit: (index: number) => void): void {
  const data = labels.data as Int32Array;
  const [classes, inner] = [shape[1]!, sizeOf(shape.slice(2))];
  for (let outer = 0, position = 0; outer < shape[0]!; outer++) {
    for (let i = 0; i < inner; i++, position++) {
      const label = data[position]!;
      if (label >= 0) visit((outer * classes + label) * inner + i);
    }
  }
}

// NLL is nothing but these two loops, so they do without a callback.

function sumAtLabels(data: Float32Array, labels: T, shape: number[]): number {
  const at = labels.data as Int32Array;
  const [outers, classes, inner] = [shape[0]!, shape[1]!, sizeOf(shape.slice(2))];
  let sum = 0;
  for (let outer = 0, position = 0; outer < outers; outer++)
    for (let i = 0; i < inner; i++) sum += data[(outer * classes + at[position++]!) * inner + i]!;
  return sum;
}

/** `source` has one value, or one a position. */
function setAtLabels(
  data: Float32Array,
  labels: T,
  shape: number[],
  source: Float32Array,
  scale: number,
): void {
  const at = labels.data as Int32Array;
  const [outers, classes, inner] = [shape[0]!, shape[1]!, sizeOf(shape.slice(2))];
  const step = source.length > 1 ? 1 : 0;
  for (let outer = 0, position = 0; outer < outers; outer++)
    for (let i = 0; i < inner; i++, position++)
      data[(outer * classes + at[position]!) * inner + i] = source[position * step]! * scale;
}

const helpers = { sumAtLabels, setAtLabels, temporary, scalar, values, total, forEachLabel };
export type NumpyTsKit = typeof helpers & { np: typeof np };
export const kit: NumpyTsKit = { np, ...helpers };

const identityOf = (a: T): T => temporary(np.eye(a.shape.at(-1)!));
const logDiagonal = (a: T): T => temporary(np.log(temporary(np.diagonal(a, 0, a.ndim - 2, a.ndim - 1))));

/** It has no triangular solve, and its general one takes no batch. */
export const algebra: MatrixAlgebra<T> = {
  add: (a, b) => temporary(a.add(b)),
  scaled: (a, scale) => temporary(a.multiply(scale)),
  product: (a, b) => temporary(np.matmul(a, b)),
  transposed: (a) => temporary(np.matrix_transpose(a)),
  lower(a, diagonalScale = 1) {
    const mask = temporary(
      temporary(np.tri(a.shape.at(-1)!)).add(algebra.scaled(identityOf(a), diagonalScale - 1)),
    );
    return temporary(a.multiply(mask));
  },
  identityLike: (a) => identityOf(a),
  columns: (vectors) => temporary(vectors.reshape(...vectors.shape, 1)),
  stacked: (a) => temporary(a.reshape(-1, ...a.shape.slice(-2))),
  centred: (rows, means) => temporary(rows.subtract(temporary(means.reshape(-1, 1, means.shape.at(-1)!)))),
  scaledRows: (a, weights) => temporary(a.multiply(algebra.columns(weights))),
  rowSquares: (a) => temporary(np.sum(temporary(a.multiply(a)), -1)),
  logDiagonalSums: (a) => temporary(np.sum(logDiagonal(algebra.stacked(a)), -1)),
  total: (a) => temporary(scalar(Number(np.sum(a)))),
  logDiagonalTotal: (a) => algebra.total(logDiagonal(a)),
  cholesky: (a) => temporary(np.linalg.cholesky(a)),
  invertFactor: (factor) => temporary(np.linalg.inv(factor)),
  solve(factor, rhs) {
    const inverted = algebra.invertFactor(factor);
    return algebra.product(algebra.transposed(inverted), algebra.product(inverted, rhs));
  },
  solveLower: (factor, rhs) => algebra.product(algebra.invertFactor(factor), rhs),
  solveAdjoint: (factor, rhs) => algebra.product(algebra.transposed(algebra.invertFactor(factor)), rhs),
};

export function open(): Peer<T> {
  np.configureWasm({ maxMemory: 2 ** 30 + 2 ** 29 });
  return {
    dtypes: ['float32', 'float64'],
    upload(data, shape) {
      const array = np.zeros(
        shape,
        data instanceof Int32Array ? 'int32' : data instanceof Float32Array ? 'float32' : 'float64',
      );
      (array.data as Float64Array).set(data);
      return array;
    },
    read: async (array) => np.ravel(array).data as Float64Array,
    dispose: (array) => array.dispose(),
  };
}
