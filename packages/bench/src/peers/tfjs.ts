// TensorFlow.js has float32 alone, and no Cholesky ops.
import { fileURLToPath } from 'node:url';
import * as tf from '@tensorflow/tfjs-core';
import '@tensorflow/tfjs-core/dist/register_all_gradients.js';
import type { WebGPUBackend } from '@tensorflow/tfjs-backend-webgpu';
import { FIXED_VARIANCE, POSITIVE_SHARE, sizeOf } from '../workload.js';
import type { Forms, OpenPeer, Peer } from './peer.js';
import type { Job } from './protocol.js';

type T = tf.Tensor;

function differentiate(loss: (...inputs: T[]) => T, ...inputs: T[]): T[] {
  const { value, grads } = tf.valueAndGrads(loss)(inputs);
  return [value, ...grads];
}

function formsOf({ op, variant, shape }: Job): Forms<T> {
  const classes = shape[1]!;
  const positions = sizeOf(shape) / classes;
  const oneHot = (labels: T): T => {
    // On wasm, `oneHot` writes integer bits whatever dtype it is asked for.
    if (shape.length === 2) return tf.cast(tf.oneHot(labels, classes), 'float32');
    const indices = tf.reshape(
      tf.range(0, classes, 1, 'int32'),
      shape.map((size, axis) => (axis === 1 ? size : 1)),
    );
    return tf.cast(tf.equal(tf.expandDims(labels, 1), indices), 'float32');
  };

  switch (op) {
    case 'matmul':
      return { matMul: (a, b) => [tf.matMul(a, b)] };
    case 'nllLoss':
      return { composed: (x, labels) => [tf.div(tf.sum(tf.mul(x, oneHot(labels))), -positions)] };
    case 'nllLossBackward':
      return { 'closed form': (scale, _, labels) => [tf.mul(oneHot(labels), tf.div(scale, -positions))] };
    case 'crossEntropyWithGrad':
      return {
        'closed form'(x, labels) {
          const targets = oneHot(labels);
          const shifted = tf.sub(x, tf.max(x, 1, true));
          const exps = tf.exp(shifted);
          const sums = tf.sum(exps, 1, true);
          const losses = tf.sub(tf.log(sums), tf.sum(tf.mul(shifted, targets), 1, true));
          return [mean(losses), tf.div(tf.sub(tf.div(exps, sums), targets), positions)];
        },
        ...(shape.length === 2 && {
          'built in': (x, labels) =>
            differentiate((logits) => tf.losses.softmaxCrossEntropy(oneHot(labels), logits), x),
          softmax(x, labels) {
            const targets = oneHot(labels);
            const probabilities = tf.softmax(x);
            const loss = tf.neg(mean(tf.log(tf.sum(tf.mul(probabilities, targets), 1))));
            return [loss, tf.div(tf.sub(probabilities, targets), positions)];
          },
        }),
      };
    case 'focalLossWithGrad':
      return {
        'closed form'(x, labels) {
          const targets = oneHot(labels);
          const sign = tf.sub(1, tf.mul(targets, 2));
          const wrongness = tf.mul(x, sign);
          const miss = tf.sigmoid(wrongness);
          const entropy = tf.softplus(wrongness);
          const normalizer = positions * POSITIVE_SHARE;
          const scale = tf.mul(tf.square(miss), tf.sub(0.75 / normalizer, tf.mul(targets, 0.5 / normalizer)));
          const slope = tf.add(tf.mul(tf.mul(tf.sub(1, miss), entropy), 2), miss);
          return [total(tf.mul(scale, entropy)), tf.mul(tf.mul(scale, slope), sign)];
        },
      };
    case 'gaussianNllLossWithGrad':
      return {
        'closed form'(x, target, variance) {
          const v = variant === 'number' ? tf.scalar(FIXED_VARIANCE) : tf.maximum(variance, 1e-6);
          const difference = tf.sub(x, target);
          const slope = tf.div(difference, v);
          const squares = tf.mul(slope, difference);
          const results = [tf.mul(tf.add(mean(tf.log(v)), mean(squares)), 0.5), tf.div(slope, x.size)];
          return variant === 'number'
            ? results
            : [...results, tf.div(tf.sub(1, squares), tf.mul(v, 2 * x.size))];
        },
      };
    default:
      return {};
  }
}

/** In two stages: one long sum would run on a single workgroup, or lose its accuracy in WebAssembly. */
function total(x: T): T {
  const rows = [1024, 1000].find((count) => x.size > 1e5 && x.size % count === 0);
  return tf.sum(rows ? tf.sum(tf.reshape(x, [rows, -1]), 1) : x);
}

const mean = (x: T): T => tf.div(total(x), x.size);

export const open: OpenPeer = async (backend) => {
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
    forms(job) {
      const forms = Object.entries(job.dtype === 'float32' ? formsOf(job) : {});
      return Object.fromEntries(
        forms.map(([form, run]) => [form, (...operands) => tf.tidy(() => run(...operands))]),
      );
    },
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
};
