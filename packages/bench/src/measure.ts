import type { Backend, Tensor } from '@loglik/core';
import { type OperandSpec, generate, operandsOf } from './operands.js';
import { MAX_SAMPLED_SIZE, type Samples, sample } from './samples.js';
import { type Timing, time } from './timing.js';
import { FIXED_VARIANCE, POSITIVE_SHARE, type Workload, sizeOf } from './workload.js';

type Real = Tensor<'float32'>;

/** The public call that a workload times. It returns the results that peers are compared on. */
function callOf(
  k: Backend,
  { op, variant, shape }: Workload,
  [a, b, c]: [Real, Real, Real],
): () => (Tensor | null)[] {
  const byClass = { axis: 1, reduction: variant === 'none' || variant === 'sum' ? variant : 'mean' } as const;
  switch (op) {
    case 'nllLoss':
      return () => [k.nllLoss(a, b, byClass)];
    case 'nllLossBackward':
      return () => [k.nllLossBackward(a, b, c, byClass)];
    case 'nllLossBackward+logSoftmaxBackward':
      return () => [k.logSoftmaxBackward(k.nllLossBackward(a, b, c, byClass), b)];
    case 'crossEntropyWithGrad':
      return () => {
        const { loss, grad } = k.crossEntropyWithGrad(a, b, byClass);
        return [loss, grad];
      };
    case 'focalLossWithGrad':
      return () => {
        const { loss, grad } = k.focalLossWithGrad(a, b, { normalizer: shape[0]! * POSITIVE_SHARE });
        return [loss, grad];
      };
    case 'gaussianNllLossWithGrad':
      return () => {
        const { loss, grad, gradVariance } =
          variant === 'number'
            ? k.gaussianNllLossWithGrad(a, b, FIXED_VARIANCE)
            : k.gaussianNllLossWithGrad(a, b, c);
        return [loss, grad, gradVariance];
      };
    case 'cholesky':
      return () => [k.cholesky(a)];
    case 'choleskyInverse':
      return () => [k.choleskyInverse(a)];
    case 'choleskySolve':
      return () => [k.choleskySolve(a, b)];
    case 'choleskyBackward':
      return () => [k.choleskyBackward(a, b)];
    case 'choleskyInverseBackward':
      return () => [k.choleskyInverseBackward(a, b)];
    case 'choleskySolveBackward':
      return () => {
        const { grad, gradFactor } = k.choleskySolveBackward(a, b, c);
        return [grad, gradFactor];
      };
    case 'multivariateGaussianNllLossWithGrad':
      return () => {
        const { loss, grad, gradCovariance } = k.multivariateGaussianNllLossWithGrad(a, b, c);
        return [loss, grad, gradCovariance];
      };
  }
}

/** Through Dawn, a GPU that has waited this long for uploads or shaders runs several times slower for a while. */
const IDLE_MILLISECONDS = 400;
const WAKING_SECONDS = 0.8;

/** Times workloads on tensors that are already on the device. */
export class Stopwatch {
  readonly #k: Backend;
  readonly #seconds: number;
  /** Operands are generated here: faulting in fresh memory for each would take longer than the timing. */
  #staging = new ArrayBuffer(0);

  /** Flat operands that stay on the GPU until the backend is disposed, by what they hold. */
  readonly #resident: Map<string, Tensor> | undefined;

  /** `sharesOperands` suits a GPU's sweep, where uploading much the same values would take most of the time. */
  constructor(k: Backend, seconds: number, sharesOperands = false) {
    this.#k = k;
    this.#seconds = seconds;
    this.#resident = sharesOperands ? new Map() : undefined;
  }

  async measure(workload: Workload, withSamples = false): Promise<Timing & { samples: Samples }> {
    const k = this.#k;
    const held: Tensor[] = [];
    const begin = performance.now();
    try {
      for (const [seed, spec] of operandsOf(workload).entries()) held.push(this.#operand(spec, seed));
      // As for the peers, the forward pass is not timed.
      if (workload.op === 'nllLossBackward+logSoftmaxBackward') {
        using logits = held[1] as Real;
        held[1] = k.logSoftmax(logits);
      }
      const call = callOf(k, workload, held as [Real, Real, Real]);
      const step = (): void => k.scope(() => void call());
      step();
      await k.sync();
      const hasIdled = k.name === 'webgpu' && performance.now() - begin > IDLE_MILLISECONDS;
      const timing = await time(step, () => k.sync(), Math.max(this.#seconds, hasIdled ? WAKING_SECONDS : 0));

      const reads: Promise<number[] | null>[] = [];
      if (withSamples)
        k.scope(
          () =>
            void reads.push(
              ...call()
                .filter((result) => result !== null)
                .map(sampleTensor),
            ),
        );
      return { ...timing, samples: await Promise.all(reads) };
    } finally {
      for (const tensor of held) tensor.dispose();
    }
  }

  #operand(spec: OperandSpec, seed: number): Tensor {
    if (!this.#resident || spec.kind !== 'uniform' || spec.shape.length === 0)
      return this.#upload(spec, seed);
    // Uniform values depend only on their flat index, so any shape is a view of a longer run of them.
    const { shape, dtype, low, high } = spec;
    const key = `${seed} ${dtype} ${low} ${high}`;
    let flat = this.#resident.get(key);
    if (!flat || flat.size < sizeOf(shape)) {
      flat?.dispose();
      this.#resident.delete(key);
      flat = this.#upload({ ...spec, shape: [Math.ceil(sizeOf(shape) / 2 ** 20) * 2 ** 20] }, seed);
      this.#resident.set(key, flat);
    }
    const { pointer, buffer } = flat as Tensor & { pointer?: bigint; buffer: object };
    return this.#k.wrap(pointer === undefined ? { buffer, shape, dtype } : { pointer, shape, dtype });
  }

  #upload(spec: OperandSpec, seed: number): Tensor {
    const data = generate(spec, seed, (bytes) => this.#stage(bytes));
    return this.#k.tensor(data, { shape: spec.shape, dtype: spec.dtype });
  }

  #stage(bytes: number): ArrayBuffer {
    if (this.#staging.byteLength < bytes)
      this.#staging = new ArrayBuffer(Math.ceil(bytes / 2 ** 24) * 2 ** 24);
    return this.#staging;
  }
}

async function sampleTensor(tensor: Tensor): Promise<number[] | null> {
  return tensor.size > MAX_SAMPLED_SIZE ? null : sample(await (tensor as Real).read());
}
