// TensorFlow.js has float32 alone, and no Cholesky ops.
import { fileURLToPath } from 'node:url';
import * as tf from '@tensorflow/tfjs-core';
import '@tensorflow/tfjs-core/dist/register_all_gradients.js';
import type { WebGPUBackend } from '@tensorflow/tfjs-backend-webgpu';
import type { BackendName } from '../workload.js';
import { type Form, type Peer, partsOfDepth } from './peer.js';

export type TfjsTensor = tf.Tensor;
type T = TfjsTensor;

function differentiate(loss: (...inputs: T[]) => T, ...inputs: T[]): T[] {
  const { value, grads } = tf.valueAndGrads(loss)(inputs);
  return [value, ...grads];
}

/** In two stages: one long sum would run on a single workgroup, or lose its accuracy in WebAssembly. */
function total(x: T): T {
  if (x.size <= 1e5) return tf.sum(x);
  const rows = [1024, 1000].find((count) => x.size % count === 0) ?? x.shape[0]!;
  return tf.sum(tf.sum(tf.reshape(x, [rows, -1]), 1));
}

const mean = (x: T): T => tf.div(total(x), x.size);

function oneHot(labels: T, shape: number[]): T {
  const classes = shape[1]!;
  // On wasm, `oneHot` writes integer bits whatever dtype it is asked for.
  if (shape.length === 2) return tf.cast(tf.oneHot(labels, classes), 'float32');
  const indices = tf.reshape(
    tf.range(0, classes, 1, 'int32'),
    shape.map((size, axis) => (axis === 1 ? size : 1)),
  );
  return tf.cast(tf.equal(tf.expandDims(labels, 1), indices), 'float32');
}

/** Where each row starts. It is made once a shape, as a program would. */
let rowStarts: { key: string; starts: T } | undefined;

function atLabels(x: T, labels: T): T {
  if (x.rank > 2) return tf.sum(tf.mul(x, oneHot(labels, x.shape)), 1);
  const [rows, classes] = x.shape as [number, number];
  if (rowStarts?.key !== `${x.shape}`) {
    rowStarts?.starts.dispose();
    const starts = tf.tensor1d(
      Int32Array.from({ length: rows }, (_, row) => row * classes),
      'int32',
    );
    rowStarts = { key: `${x.shape}`, starts: tf.keep(starts) };
  }
  return tf.gather(tf.reshape(x, [-1]), tf.add(rowStarts.starts, labels));
}

function product(a: T, b: T, transposeA = false, transposeB = false): T {
  // On wasm, only single matrices with no transpose get the tuned kernel.
  if (tf.getBackend() === 'wasm' && a.rank === 2)
    return tf.matMul(transposeA ? tf.transpose(a) : a, transposeB ? tf.transpose(b) : b);
  const parts = transposeA && !transposeB && tf.getBackend() === 'webgpu' ? partsOfDepth(a.shape.at(-2)!) : 1;
  if (parts === 1) return tf.matMul(a, b, transposeA, transposeB);
  const cut = (x: T): T => tf.reshape(x, x.shape.toSpliced(-2, 1, parts, -1));
  return tf.sum(tf.matMul(cut(a), cut(b), true), -3);
}

const helpers = { product, differentiate, total, mean, oneHot, atLabels };
export type TfjsKit = typeof helpers & { tf: typeof tf };
export const kit: TfjsKit = { tf, ...helpers };

export const tidied =
  (form: Form<T>): Form<T> =>
  (...operands) =>
    tf.tidy(() => form(...operands));

export async function open(backend: BackendName): Promise<Peer<T>> {
  const name = backend === 'webgpu' ? 'webgpu' : 'wasm';
  if (name === 'webgpu') {
    await import('@tensorflow/tfjs-backend-webgpu');
  } else {
    const wasm = await import('@tensorflow/tfjs-backend-wasm');
    wasm.setWasmPaths(fileURLToPath(new URL('.', import.meta.url)));
  }
  tf.enableProdMode();
  if (!(await tf.setBackend(name))) throw new Error(`TensorFlow.js could not start its ${name} backend`);

  const peer: Peer<T> = {
    dtypes: ['float32'],
    upload: (data, shape) => tf.tensor(data as Float32Array | Int32Array, shape),
    read: (tensor) => tensor.data(),
    dispose: (tensor) => tensor.dispose(),
  };
  if (name === 'webgpu') {
    const gpu = tf.backend() as WebGPUBackend;
    peer.sync = () => {
      gpu.ensureCommandEncoderReady();
      gpu.endComputePassEncoder();
      gpu.submitQueue();
      return gpu.device.queue.onSubmittedWorkDone();
    };
  }
  return peer;
}
