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
import { FIXED_VARIANCE, POSITIVE_SHARE, sizeOf } from '../workload.js';
import type { Forms, OpenPeer, Peer } from './peer.js';
import type { Job } from './protocol.js';

/** In two stages: one long sum would run on a single workgroup, or lose its accuracy in WebAssembly. */
function total(x: T): T {
  const rows = [8192, 8000, 1000].find((count) => x.size > 1e5 && x.size % count === 0);
  return (rows ? x.reshape([rows, -1]).sum(1) : x).sum();
}

const mean = (x: T): T => {
  const { size } = x;
  return total(x).div(size);
};

const forward = (factor: T, rhs: T): T =>
  lax.linalg.triangularSolve(factor, rhs, { leftSide: true, lower: true });
const adjoint = (factor: T, rhs: T): T =>
  lax.linalg.triangularSolve(factor, rhs, { leftSide: true, lower: true, transposeA: true });

function formsOf({ op, variant, shape }: Job): Forms<T> {
  const classes = shape[1]!;
  const positions = sizeOf(shape) / classes;
  const oneHot = (labels: T): T => {
    const indices = np.arange(classes).reshape(shape.map((size, axis) => (axis === 1 ? size : 1)));
    return np.expandDims(labels, 1).equal(indices).astype(np.float32);
  };
  const identityLike = (factor: T): T =>
    np.broadcastTo(np.eye(shape.at(-1)!, undefined, { dtype: factor.dtype }), shape);
  const keepdims = { keepdims: true };

  switch (op) {
    case 'matmul':
      return { matmul: (a, b) => [np.matmul(a, b)] };
    case 'nllLoss':
      return { composed: (x, labels) => [total(x.mul(oneHot(labels))).div(-positions)] };
    case 'nllLossBackward':
      return { 'closed form': (scale, _, labels) => [oneHot(labels).mul(scale.div(-positions))] };
    case 'crossEntropyWithGrad':
      return {
        autodiff: (x, labels) =>
          valueAndGrad((logits: T) => mean(nn.logSoftmax(logits, 1).mul(oneHot(labels)).sum(1)).neg())(x),
        'closed form'(x, labels) {
          const shifted = x.ref.sub(x.max(1, keepdims));
          const sums = np.exp(shifted.ref).sum(1, keepdims);
          const picked = shifted.ref.mul(oneHot(labels.ref)).sum(1, keepdims);
          return [
            mean(np.log(sums.ref).sub(picked)),
            np.exp(shifted).div(sums).sub(oneHot(labels)).div(positions),
          ];
        },
      };
    case 'focalLossWithGrad':
      return {
        'closed form'(x, labels) {
          const targets = oneHot(labels);
          const sign = targets.ref.mul(-2).add(1);
          const wrongness = x.mul(sign.ref);
          const miss = nn.sigmoid(wrongness.ref);
          const entropy = nn.softplus(wrongness);
          const scale = np
            .square(miss.ref)
            .mul(targets.mul(-0.5).add(0.75))
            .div(positions * POSITIVE_SHARE);
          const slope = miss.ref.mul(-2).add(2).mul(entropy.ref).add(miss);
          return [total(scale.ref.mul(entropy)), scale.mul(slope).mul(sign)];
        },
      };
    case 'gaussianNllLossWithGrad':
      return {
        'closed form'(x, target, variance) {
          const size = sizeOf(shape);
          const v = variant === 'number' ? np.array(FIXED_VARIANCE) : np.maximum(variance, 1e-6);
          const difference = x.sub(target);
          const slope = difference.ref.div(v.ref);
          const squares = slope.ref.mul(difference);
          const gradVariance =
            variant === 'number'
              ? []
              : [
                  squares.ref
                    .neg()
                    .add(1)
                    .div(v.ref.mul(2 * size)),
                ];
          return [mean(np.log(v).add(squares)).mul(0.5), slope.div(size), ...gradVariance];
        },
      };
    case 'cholesky':
      return { 'built in': (matrix) => [lax.linalg.cholesky(matrix)] };
    case 'choleskyInverse':
      return {
        'two solves': (factor) => [adjoint(factor.ref, forward(factor.ref, identityLike(factor)))],
        'solve and product'(factor) {
          const inverted = forward(factor, identityLike(factor));
          return [np.matmul(np.matrixTranspose(inverted.ref), inverted)];
        },
      };
    case 'choleskySolve':
      return { 'two solves': (rhs, factor) => [adjoint(factor.ref, forward(factor, rhs))] };
    default:
      return {};
  }
}

export const open: OpenPeer = async (backend) => {
  // jax-js tests its inputs against this class, which Node has only from version 24.
  if (!('Float16Array' in globalThis)) Object.assign(globalThis, { Float16Array: class {} });
  const device = backend === 'webgpu' ? 'webgpu' : 'wasm';
  if (!(await init(device)).includes(device)) throw new Error(`jax-js could not start its ${device} device`);
  defaultDevice(device);

  // Work is lazy. These start it without copying a whole result to the host.
  function start(array: T): void {
    if (device === 'webgpu') array.ref.gpuBufferSync();
    else (array.size < 1024 ? array.ref : array.ref.flatten().slice(0)).dataSync();
  }

  const peer: Peer<T> = {
    forms(job) {
      // Its float16 needs a real Float16Array.
      if (job.dtype === 'float16') return {};
      const entries = Object.entries(formsOf(job)).map(([form, run]) => {
        const eager = run as (...operands: T[]) => T[];
        // Its compiler refuses triangular solves, which are single routines anyway.
        const compiled = job.op.startsWith('cholesky') ? eager : jit(eager);
        const call = (...operands: T[]): T[] => {
          const results = compiled(...operands.map((operand) => operand.ref));
          results.forEach(start);
          return results;
        };
        return [form, call];
      });
      return Object.fromEntries(entries);
    },
    upload(data, shape) {
      const array = np.array(data as Float32Array<ArrayBuffer>, { shape });
      start(array);
      return array;
    },
    read: (array) => array.ref.data(),
    dispose: (array) => array.dispose(),
  };
  if (device === 'webgpu') peer.sync = () => getWebGPUDevice().queue.onSubmittedWorkDone();
  return peer;
};
