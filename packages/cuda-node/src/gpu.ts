import { readFileSync } from 'node:fs';
import { type DeviceFacts, fromDriver, type NativeDevice, type Pointer } from './addon.js';
import { ARCHITECTURES } from './architectures.js';
import type { Parameters } from './parameters.js';
import type { Tuning } from './tuning.js';

/** Turing's limit, kept also when its kernels are forced on a later card. */
const SM_75_SHARED_BYTES = 65536;
/** More than any kernel declares statically. */
const STATIC_SHARED_BYTES = 3072;
/** The most blocks whose sums one launch can add up. */
export const MAX_PARTIAL_SUMS = 65536;
const MAX_BLOCKS = 2 ** 31 - 1;

interface LoadedKernel {
  readonly id: number;
  readonly parameterBytes: number;
}

export function ceilPowerOfTwo(value: number): number {
  return value <= 1 ? 1 : 2 ** (32 - Math.clz32(Math.min(Math.ceil(value), 2 ** 30) - 1));
}

export function clamp(value: number, least: number, most: number): number {
  return Math.max(least, Math.min(value, most));
}

/** Launches kernels by name. A file of kernels is loaded when one of them is first used. */
export class Gpu {
  readonly native: NativeDevice;
  readonly tuning: Tuning;
  readonly architecture: number;
  readonly multiprocessors: number;
  /** The most dynamic shared memory of a block. */
  readonly sharedBytes: number;
  /** A `GridSums`. */
  readonly sums: Pointer;
  readonly #folder: string;
  readonly #parameters: Parameters;
  readonly #overlaps: boolean;
  readonly #modules = new Map<string, number>();
  readonly #kernels = new Map<string, Map<string, LoadedKernel>>();
  #next: LoadedKernel | undefined;

  constructor(
    native: NativeDevice,
    facts: DeviceFacts,
    parameters: Parameters,
    folder: string,
    tuning: Tuning,
  ) {
    this.native = native;
    this.tuning = tuning;
    this.architecture = ARCHITECTURES.find((each) => each <= Math.min(facts.capability, tuning.capability))!;
    this.multiprocessors = facts.multiprocessors;
    this.sharedBytes =
      (this.architecture < 80 ? SM_75_SHARED_BYTES : facts.sharedBytes) - STATIC_SHARED_BYTES;
    this.#folder = folder;
    this.#parameters = parameters;
    this.#overlaps = tuning.overlapsLaunches && this.architecture >= 90;
    const zeros = new Uint8Array(16 * (1 + MAX_PARTIAL_SUMS));
    this.sums = native.allocate(zeros.length);
    native.upload(this.sums, zeros);
  }

  /** Starts a launch of `name_dtype` from kernels/`file`.cu. Fill its struct, then call `launch`. */
  prepare(file: string, name: string, dtype: string): Parameters {
    this.#next = this.#kernels.get(name)?.get(dtype) ?? this.#load(file, name, dtype);
    return this.#parameters.reset();
  }

  /** `blocks` is rounded up. Only kernels that stride over their work can be asked for more than a grid holds. */
  launch(blocks: number, threads: number, sharedBytes = 0, cluster = 1): void {
    const { id, parameterBytes } = this.#next!;
    if (parameterBytes !== this.#parameters.bytes) {
      throw new Error(`a kernel takes ${parameterBytes} bytes of parameters, got ${this.#parameters.bytes}`);
    }
    try {
      this.native.launch(
        id,
        clamp(Math.ceil(blocks), 1, MAX_BLOCKS),
        threads,
        sharedBytes,
        cluster,
        this.#overlaps,
      );
    } catch (error) {
      throw fromDriver(error);
    }
  }

  #load(file: string, name: string, dtype: string): LoadedKernel {
    const module = this.#modules.get(file);
    const image =
      module === undefined ? readFileSync(`${this.#folder}/${file}.sm_${this.architecture}.fatbin`) : null;
    try {
      if (image) this.#modules.set(file, this.native.loadModule(image));
      const kernel = this.native.loadKernel(this.#modules.get(file)!, `${name}_${dtype}`);
      this.#kernels.set(
        name,
        (this.#kernels.get(name) ?? new Map<string, LoadedKernel>()).set(dtype, kernel),
      );
      return kernel;
    } catch (error) {
      throw fromDriver(error);
    }
  }
}
