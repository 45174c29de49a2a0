import type { Backend, Tensor } from '@loglik/core';
import { type OperandSpec, generate } from './operands.js';
import { sizeOf } from './workload.js';

const roundUp = (value: number, step: number): number => Math.ceil(value / step) * step;

/** Makes a workload's operands on a device. */
export class Uploader {
  protected readonly k: Backend;
  /** Operands are generated here: faulting in fresh memory for each would take longer than the timing. */
  #staging = new ArrayBuffer(0);

  constructor(k: Backend) {
    this.k = k;
  }

  tensor(spec: OperandSpec, seed: number): Tensor {
    const data = generate(spec, seed, (bytes) => {
      if (this.#staging.byteLength < bytes) this.#staging = new ArrayBuffer(roundUp(bytes, 2 ** 24));
      return this.#staging;
    });
    return this.k.tensor(data, { shape: spec.shape, dtype: spec.dtype });
  }
}

/**
 * Uploading would take most of a GPU's run. Uniform values depend only on their flat index, so this keeps a long run
 * of them until the backend is disposed, and copies each operand from its start.
 */
class GpuUploader extends Uploader {
  readonly #runs = new Map<string, Tensor>();

  override tensor(spec: OperandSpec, seed: number): Tensor {
    if (spec.kind !== 'uniform' || sizeOf(spec.shape) < 2 ** 20) return super.tensor(spec, seed);
    const { shape, dtype, low, high } = spec;
    const key = `${seed} ${dtype} ${low} ${high}`;
    let run = this.#runs.get(key);
    if (!run || run.size < sizeOf(shape)) {
      run?.dispose();
      this.#runs.delete(key);
      run = super.tensor({ ...spec, shape: [roundUp(sizeOf(shape), 2 ** 20)] }, seed);
      this.#runs.set(key, run);
    }
    const { pointer, buffer } = run as Tensor & { pointer?: bigint; buffer: object };
    using start = this.k.wrap(pointer === undefined ? { buffer, shape, dtype } : { pointer, shape, dtype });
    return this.k.tensor(start);
  }
}

export const uploaderFor = (k: Backend): Uploader =>
  k.name === 'cuda' || k.name === 'webgpu' ? new GpuUploader(k) : new Uploader(k);
