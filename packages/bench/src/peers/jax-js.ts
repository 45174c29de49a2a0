// An operation of jax-js consumes its arguments: `.ref` keeps one for a later use.
import {
  type Array as T,
  defaultDevice,
  getWebGPUDevice,
  init,
  jit,
  lax,
  nn,
  numpy as np,
  valueAndGrad,
} from '@jax-js/jax';
import type { BackendName } from '../workload.js';
import {
  type Form,
  type MatrixAlgebra,
  type Operands,
  type Peer,
  Temporaries,
  partsOfDepth,
} from './peer.js';

export type JaxJsArray = T;

/** In two stages: one long sum would run on a single workgroup, or lose its accuracy in WebAssembly. */
function total(x: T): T {
  if (x.size <= 1e5) return x.sum();
  const rows = [8192, 8000, 1000].find((count) => x.size % count === 0);
  if (rows) return x.reshape([rows, -1]).sum(1).sum();
  // With a few thousand sums, a GPU does best when its threads read side by side.
  return x.sum(defaultDevice() === 'webgpu' ? 0 : -1).sum();
}

function mean(x: T): T {
  const { size } = x;
  return total(x).div(size);
}

function oneHot(labels: T, shape: number[]): T {
  const indices = np.arange(shape[1]!).reshape(shape.map((size, axis) => (axis === 1 ? size : 1)));
  return np.expandDims(labels, 1).equal(indices).astype(np.float32);
}

const atLabels = (x: T, labels: T): T => np.takeAlongAxis(x, np.expandDims(labels, 1), 1);

function product(a: T, b: T, transposeA = false, transposeB = false): T {
  const parts = transposeA && !transposeB && defaultDevice() === 'webgpu' ? partsOfDepth(a.shape.at(-2)!) : 1;
  if (parts === 1)
    return np.matmul(transposeA ? np.matrixTranspose(a) : a, transposeB ? np.matrixTranspose(b) : b);
  const cut = (x: T): T => x.reshape(x.shape.toSpliced(-2, 1, parts, -1));
  return np.matmul(np.matrixTranspose(cut(a)), cut(b)).sum(-3);
}

const helpers = { product, total, mean, oneHot, atLabels };
export type JaxJsKit = typeof helpers & {
  np: typeof np;
  nn: typeof nn;
  lax: typeof lax;
  valueAndGrad: typeof valueAndGrad;
};
export const kit: JaxJsKit = { np, nn, lax, valueAndGrad, ...helpers };

const temporaries = new Temporaries<T>((array) => array.dispose());
const temporary = temporaries.add;

const identityOf = ({ shape, dtype }: T): T => np.eye(shape.at(-1)!, undefined, { dtype });
const solveLower = (factor: T, rhs: T, transposeA = false): T =>
  temporary(lax.linalg.triangularSolve(factor.ref, rhs.ref, { leftSide: true, lower: true, transposeA }));

function logDiagonal(a: T): T {
  const diagonal = np.diagonal(a.ref, 0, a.ndim - 2, a.ndim - 1);
  if (a.dtype !== np.float64) return np.log(diagonal);
  // Its own logarithm has the accuracy of float32.
  const { shape } = diagonal;
  return np.array((diagonal.dataSync() as Float64Array).map(Math.log), { shape });
}

export const algebra: MatrixAlgebra<T> = {
  add: (a, b) => temporary(a.ref.add(b.ref)),
  scaled: (a, scale) => temporary(a.ref.mul(scale)),
  product: (a, b) => temporary(np.matmul(a.ref, b.ref)),
  transposed: (a) => temporary(np.matrixTranspose(a.ref)),
  lower: (a, diagonalScale = 1) =>
    temporary(
      diagonalScale === 1
        ? np.tril(a.ref)
        : np.tril(a.ref).mul(
            identityOf(a)
              .mul(diagonalScale - 1)
              .add(1),
          ),
    ),
  identityLike: (a) => temporary(np.broadcastTo(identityOf(a), a.shape)),
  columns: (vectors) => temporary(np.expandDims(vectors.ref, -1)),
  stacked: (a) => temporary(a.ref.reshape([-1, ...a.shape.slice(-2)])),
  centred: (rows, means) => temporary(rows.ref.sub(means.ref.reshape([-1, 1, means.shape.at(-1)!]))),
  scaledRows: (a, weights) => temporary(a.ref.mul(np.expandDims(weights.ref, -1))),
  rowSquares: (a) => temporary(np.square(a.ref).sum(-1)),
  total: (a) => temporary(total(a.ref)),
  logDiagonalSums: (a) => temporary(logDiagonal(a).sum(-1)),
  logDiagonalTotal: (a) => temporary(total(logDiagonal(a))),
  cholesky: (a) => temporary(lax.linalg.cholesky(a.ref)),
  invertFactor: (factor) => solveLower(factor, algebra.identityLike(factor)),
  solve: (factor, rhs) => solveLower(factor, solveLower(factor, rhs), true),
  solveLower,
  solveAdjoint: (factor, rhs) => solveLower(factor, rhs, true),
};

/** Work is lazy. This starts it without copying a whole result to the host. */
function start(array: T): T {
  if (defaultDevice() === 'webgpu') array.ref.gpuBufferSync();
  else (array.size < 1024 ? array.ref : array.ref.flatten().slice(0)).dataSync();
  return array;
}

export function compiled(form: Form<T>): Form<T> {
  const run = jit(form as (...operands: T[]) => T[]);
  return (...operands) => run(...operands.map((operand) => operand.ref)).map(start);
}

/** For forms written on `algebra`. Its compiler refuses triangular solves, which are single routines anyway. */
export function eager(form: Form<T>): Form<T> {
  const run = temporaries.freedAfter(form);
  return (...operands: Operands<T>) => run(...operands).map(start);
}

export async function open(backend: BackendName): Promise<Peer<T>> {
  // jax-js tests its inputs against this class, which Node has only from version 24.
  if (!('Float16Array' in globalThis)) Object.assign(globalThis, { Float16Array: class {} });
  const device = backend === 'webgpu' ? 'webgpu' : 'wasm';
  if (!(await init(device)).includes(device)) throw new Error(`jax-js could not start its ${device} device`);
  defaultDevice(device);

  const peer: Peer<T> = {
    // Its float16 needs a real Float16Array.
    dtypes: ['float32', 'float64'],
    upload: (data, shape) => start(np.array(data as Float32Array<ArrayBuffer>, { shape })),
    read: (array) => array.ref.data(),
    dispose: (array) => array.dispose(),
  };
  if (device === 'webgpu') peer.sync = () => getWebGPUDevice().queue.onSubmittedWorkDone();
  return peer;
}
