import * as np from 'numpy-ts';
import { FIXED_VARIANCE, POSITIVE_SHARE, sizeOf } from '../workload.js';
import type { Forms, OpenPeer, Peer } from './peer.js';
import type { Job } from './protocol.js';

type T = np.NDArray;

/** numpy-ts is fast only while its arrays fit in its WebAssembly memory, so a call frees each one that it makes. */
const temporaries: T[] = [];
function temp(array: unknown): T {
  temporaries.push(array as T);
  return array as T;
}

const scalar = (value: number): T => np.array([value]);
const total = (x: T): number => Number(np.sum(temp(np.sum(x.reshape(x.size % 16 ? 1 : 16, -1), 1))));

function formsOf({ op, variant, shape }: Job): Forms<T> {
  const [rows, classes] = shape as [number, number];
  /** Calls `visit` with the flat index of each row's label. A loop over the data is faster than any of its ops. */
  const atLabels = (labels: T, visit: (index: number) => void): void =>
    (labels.data as Int32Array).forEach((label, row) => label >= 0 && visit(row * classes + label));
  const values = (array: T): Float32Array => array.data as Float32Array;

  switch (op) {
    case 'nllLossBackward':
      return {
        'closed form'(scale, _, labels) {
          const grad = np.zeros(shape, 'float32');
          const [data, value] = [values(grad), -values(scale)[0]! / rows];
          atLabels(labels, (index) => (data[index] = value));
          return [grad];
        },
      };
    case 'crossEntropyWithGrad':
      if (shape.length !== 2) return {};
      return {
        'closed form'(x, labels) {
          const shifted = temp(x.subtract(temp(np.max(x, 1, true))));
          const exps = temp(np.exp(shifted));
          const sums = temp(np.sum(exps, 1, true));
          const grad = exps.divide(temp(sums.multiply(rows)));
          const [gradData, shiftedData] = [values(grad), values(shifted)];
          let loss = total(temp(np.log(sums)));
          atLabels(labels, (index) => {
            gradData[index]! -= 1 / rows;
            loss -= shiftedData[index]!;
          });
          return [scalar(loss / rows), grad];
        },
      };
    case 'focalLossWithGrad':
      return {
        // Every cell is computed as a negative; the few positives are flipped before and rescaled after.
        'closed form'(x, labels) {
          const weight = 0.75 / (rows * POSITIVE_SHARE);
          const wrongness = temp(x.copy());
          const flipped = values(wrongness);
          atLabels(labels, (index) => (flipped[index]! *= -1));
          const odds = temp(np.exp(wrongness));
          const sum = temp(odds.add(1));
          const miss = temp(odds.divide(sum));
          const entropy = temp(np.log(sum));
          const scale = temp(temp(miss.multiply(miss)).multiply(weight));
          const losses = temp(scale.multiply(entropy));
          const grad = scale.multiply(temp(temp(temp(entropy.divide(sum)).multiply(2)).add(miss)));
          const [gradData, lossData] = [values(grad), values(losses)];
          atLabels(labels, (index) => {
            gradData[index]! /= -3;
            lossData[index]! /= 3;
          });
          return [scalar(total(losses)), grad];
        },
      };
    case 'gaussianNllLossWithGrad':
      return {
        'closed form'(x, target, variance) {
          const size = sizeOf(shape);
          const difference = temp(x.subtract(target));
          if (variant === 'number') {
            const squares = total(temp(difference.multiply(difference))) / size / FIXED_VARIANCE;
            return [
              scalar((Math.log(FIXED_VARIANCE) + squares) / 2),
              difference.multiply(1 / (size * FIXED_VARIANCE)),
            ];
          }
          const v = temp(np.maximum(variance, 1e-6));
          const slope = temp(difference.divide(v));
          const squares = temp(slope.multiply(difference));
          const loss = (total(temp(np.log(v))) + total(squares)) / (2 * size);
          return [
            scalar(loss),
            slope.multiply(1 / size),
            temp(temp(squares.subtract(1)).divide(v)).multiply(-0.5 / size),
          ];
        },
      };
    case 'cholesky':
      return { 'built in': (matrix) => [np.linalg.cholesky(matrix) as T] };
    case 'choleskyInverse':
      return {
        'inverse and product'(factor) {
          const inverted = temp(np.linalg.inv(factor));
          return [np.matmul(np.matrix_transpose(inverted), inverted)];
        },
      };
    default:
      return {};
  }
}

export const open: OpenPeer = async () => {
  np.configureWasm({ maxMemory: 2 ** 30 + 2 ** 29 });
  const peer: Peer<T> = {
    forms(job) {
      const entries = Object.entries(formsOf(job)).map(([form, run]) => {
        const call = (...operands: [T, T, T]): T[] => {
          const results = run(...operands);
          temporaries.splice(0).forEach(peer.dispose);
          return results;
        };
        return [form, call];
      });
      return Object.fromEntries(entries);
    },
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
  return peer;
};
