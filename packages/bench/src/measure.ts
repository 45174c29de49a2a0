import type { Backend, Tensor } from '@loglik/core';
import { methodOf } from './ops/index.js';
import type { Operands } from './peers/peer.js';
import { MAX_SAMPLED_SIZE, type Samples, sample } from './samples.js';
import { type Subject, type Timing, time, wakingSecondsOf } from './timing.js';
import { Uploader } from './uploader.js';
import type { Workload } from './workload.js';

type Real = Tensor<'float32'>;

/** A workload whose operands are on the device. */
export interface PreparedWorkload extends Subject {
  samples(): Promise<Samples>;
  dispose(): void;
}

async function sampleTensor(tensor: Tensor): Promise<number[] | null> {
  return tensor.size > MAX_SAMPLED_SIZE ? null : sample(await (tensor as Real).read());
}

/** Times workloads on one of loglik's backends. */
export class Stopwatch {
  readonly #k: Backend;
  readonly #seconds: number;
  readonly #uploader: Uploader;
  #busyUntil = -Infinity;

  constructor(k: Backend, seconds: number, uploader = new Uploader(k)) {
    this.#k = k;
    this.#seconds = seconds;
    this.#uploader = uploader;
  }

  /** Uploads the operands and makes the first call, which compiles what the workload needs. */
  async prepare(workload: Workload): Promise<PreparedWorkload> {
    const k = this.#k;
    const method = methodOf(workload);
    const operands: Tensor[] = [];
    const run = (): (Tensor | null)[] => method.run(k, operands as Operands<Real>, workload);
    const prepared: PreparedWorkload = {
      call: () => k.scope(() => void run()),
      sync: () => k.sync(),
      samples() {
        const reads: Promise<number[] | null>[] = [];
        k.scope(() => {
          for (const result of run()) if (result) reads.push(sampleTensor(result));
        });
        return Promise.all(reads);
      },
      dispose: () => operands.forEach((operand) => operand.dispose()),
    };
    try {
      for (const [seed, spec] of method.operands(workload).entries())
        operands.push(this.#uploader.tensor(spec, seed));
      prepared.call();
      await prepared.sync();
      return prepared;
    } catch (error) {
      prepared.dispose();
      throw error;
    }
  }

  async measure(workload: Workload, withSamples = false): Promise<Timing & { samples: Samples }> {
    const prepared = await this.prepare(workload);
    try {
      const samples = withSamples ? await prepared.samples() : [];
      const timing = await time(prepared, this.#seconds, wakingSecondsOf(this.#k.name, this.#busyUntil));
      this.#busyUntil = performance.now();
      return { ...timing, samples };
    } finally {
      prepared.dispose();
    }
  }
}
