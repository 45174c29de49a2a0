import { ARCHITECTURES } from '../architectures.js';
import { type Kernel, MAX_ARGUMENT_BYTES } from '../generated/arguments.js';
import type { Tuning } from '../tuning.js';
import type { DeviceFacts, NativeDevice, Pointer } from './addon.js';
import { fromDriver } from './errors.js';

/** Turing's limit, kept also when its kernels are forced on a later card. */
const SM_75_SHARED_BYTES = 65536;
/** More than any kernel declares statically. */
const STATIC_SHARED_BYTES = 3072;
/** The most blocks whose sums one launch can add up. */
export const MAX_PARTIAL_SUMS = 65536;
/** More than a `GridSums` holds before its blocks' posts. */
const SUMS_HEADER_BYTES = 2048;
/** The most groups of blocks that can each count their arrivals. */
export const MAX_ARRIVALS = 4096;
const MAX_BLOCKS = 2 ** 31 - 1;

/** Where a launch's arguments are written, and the addon reads them. */
export function createArgumentView(): DataView<ArrayBuffer> {
  return new DataView(new ArrayBuffer(MAX_ARGUMENT_BYTES));
}

/** A kernel of one dtype and size, ready on the device. */
export class LoadedKernel<Arguments> {
  readonly #native: NativeDevice;
  readonly #id: number;
  readonly #write: Kernel<Arguments>['write'];
  readonly #view: DataView;
  readonly #overlaps: boolean;

  constructor(
    native: NativeDevice,
    id: number,
    kernel: Kernel<Arguments>,
    view: DataView,
    overlaps: boolean,
  ) {
    this.#native = native;
    this.#id = id;
    this.#write = kernel.write;
    this.#view = view;
    this.#overlaps = overlaps;
  }

  /** `blocks` is rounded up. Only kernels that stride over their work can be asked for more than a grid holds. */
  launch(args: Arguments, blocks: number, threads: number, sharedBytes = 0, cluster = 1): void {
    this.#launch(args, blocks, threads, sharedBytes, cluster, this.#overlaps);
  }

  /** For a few long blocks. While the kernel before drains, they would crowd onto the first multiprocessors to be free. */
  launchSpread(args: Arguments, blocks: number, threads: number, sharedBytes: number): void {
    this.#launch(args, blocks, threads, sharedBytes, 1, false);
  }

  #launch(
    args: Arguments,
    blocks: number,
    threads: number,
    sharedBytes: number,
    cluster: number,
    overlaps: boolean,
  ): void {
    this.#write(this.#view, 0, args);
    const grid = Math.max(1, Math.min(Math.ceil(blocks), MAX_BLOCKS));
    try {
      this.#native.launch(this.#id, grid, threads, sharedBytes, cluster, overlaps);
    } catch (error) {
      throw fromDriver(error);
    }
  }
}

/** The device as ops see it. A file of kernels is loaded when one of them is first used. */
export class Gpu {
  readonly native: NativeDevice;
  readonly tuning: Tuning;
  readonly architecture: number;
  /** Only sm_90 itself has them. */
  readonly hasWarpgroups: boolean;
  readonly multiprocessors: number;
  /** The most dynamic shared memory of a block. */
  readonly sharedBytes: number;
  /** A `GridSums` of kernels/common/grid-sum.cuh. */
  readonly sums: Pointer;
  /** Counters that a kernel finds at 0 and leaves at 0. They share the allocation of `sums`. */
  readonly arrivals: Pointer;
  readonly #view: DataView;
  readonly #readImage: (name: string) => Uint8Array;
  readonly #modules = new Map<string, number>();
  /** By the kernel's id, then its dtype, then its size. */
  readonly #loaded: Map<string, LoadedKernel<never>[]>[] = [];

  constructor(
    native: NativeDevice,
    facts: DeviceFacts,
    view: DataView,
    readImage: (name: string) => Uint8Array,
    tuning: Tuning,
  ) {
    this.native = native;
    this.tuning = tuning;
    this.architecture = ARCHITECTURES.find((each) => each <= Math.min(facts.capability, tuning.capability))!;
    this.hasWarpgroups = facts.capability === 90 && this.architecture === 90;
    this.multiprocessors = facts.multiprocessors;
    this.sharedBytes =
      (this.architecture < 80 ? SM_75_SHARED_BYTES : facts.sharedBytes) - STATIC_SHARED_BYTES;
    this.#view = view;
    this.#readImage = readImage;
    const sumsBytes = SUMS_HEADER_BYTES + 16 * MAX_PARTIAL_SUMS;
    const zeros = new Uint8Array(sumsBytes + 4 * MAX_ARRIVALS);
    this.sums = native.allocate(zeros.length);
    this.arrivals = this.sums + sumsBytes;
    native.upload(this.sums, zeros);
  }

  /** The symbol `name_dtype`, or with a size `name32_dtype`. */
  load<Arguments>(kernel: Kernel<Arguments>, dtype: string, size = 0): LoadedKernel<Arguments> {
    const loaded = this.#loaded[kernel.id]?.get(dtype)?.[size] as LoadedKernel<Arguments> | undefined;
    return loaded ?? this.#loadFirst(kernel, dtype, size);
  }

  #loadFirst<Arguments>(kernel: Kernel<Arguments>, dtype: string, size: number): LoadedKernel<Arguments> {
    const symbol = `${kernel.name}${size || ''}_${dtype}`;
    const { id, parameterBytes } = this.#findSymbol(kernel.file, symbol);
    if (parameterBytes !== kernel.bytes)
      throw new Error(
        `${symbol} takes ${parameterBytes} bytes, not ${kernel.bytes}: it is from another build`,
      );
    const overlaps = this.tuning.overlapsLaunches && this.architecture >= 90;
    const loaded = new LoadedKernel(this.native, id, kernel, this.#view, overlaps);
    const byDtype = (this.#loaded[kernel.id] ??= new Map());
    const bySize = byDtype.get(dtype) ?? [];
    bySize[size] = loaded;
    byDtype.set(dtype, bySize);
    return loaded;
  }

  #findSymbol(file: string, symbol: string): ReturnType<NativeDevice['loadKernel']> {
    const image = this.#modules.has(file) ? null : this.#readImage(`${file}.sm_${this.architecture}`);
    try {
      if (image) this.#modules.set(file, this.native.loadModule(image));
      return this.native.loadKernel(this.#modules.get(file)!, symbol);
    } catch (error) {
      throw fromDriver(error);
    }
  }
}
