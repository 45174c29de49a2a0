// An addon with no GPU behind it. It computes nothing, and refuses whatever launch the driver would.
import type { DeviceFacts, loadAddon, NativeDevice, Pointer } from '../src/device/addon.js';
import { kernels } from '../src/generated/arguments.js';
import { readKernelSymbols } from './kernel-symbols.js';

/** Addresses start far above any size or index, so that a pointer can be told from them. */
const FIRST_ADDRESS = 2 ** 47;
const ALLOCATION_SPACING = 2 ** 30;

/** The number of the allocation that a pointer lies in, or `undefined` for any other value. */
export function allocationOf(value: unknown): number | undefined {
  const isPointer =
    Number.isSafeInteger(value) && (value as number) >= FIRST_ADDRESS && (value as number) < 2 ** 52;
  return isPointer ? Math.floor((value as number) / ALLOCATION_SPACING) : undefined;
}

export const SYMBOLS = readKernelSymbols();
/** Of every stand-in so far. */
export const launchedSymbols = new Set<string>();

/** What the words of each tensor map were last made to describe. */
export const mappedPointers = new WeakMap<object, Pointer>();

const H100: DeviceFacts = {
  name: 'stand-in',
  totalBytes: 2 ** 36,
  capability: 90,
  multiprocessors: 132,
  sharedBytes: 232448,
};

function demand(holds: boolean, problem: string): void {
  if (!holds) throw new Error(problem);
}

class StandInDevice implements NativeDevice {
  readonly #modules: string[] = [];
  readonly #kernels: { symbol: string; architecture: number }[] = [];
  #lastAddress = FIRST_ADDRESS;

  describe = (): DeviceFacts => H100;

  allocate = (): Pointer => (this.#lastAddress += ALLOCATION_SPACING);

  loadModule(image: Uint8Array): number {
    return this.#modules.push(new TextDecoder().decode(image)) - 1;
  }

  loadKernel(module: number, symbol: string): { id: number; parameterBytes: number } {
    const [, file, architecture] = /^(.+)\.sm_(\d+)$/.exec(this.#modules[module]!)!;
    demand(SYMBOLS.get(symbol)?.file === file, `${file}.cu defines no ${symbol}`);
    const id = this.#kernels.push({ symbol, architecture: Number(architecture) }) - 1;
    return { id, parameterBytes: kernels[symbol.replace(/\d*_.*/, '') as keyof typeof kernels].bytes };
  }

  launch(id: number, blocks: number, threads: number, sharedBytes: number, cluster: number): void {
    const { symbol, architecture } = this.#kernels[id]!;
    const { maxThreads } = SYMBOLS.get(symbol)!;
    const maxSharedBytes = architecture < 80 ? 65536 : H100.sharedBytes;
    demand(blocks > 0 && blocks % cluster === 0, `${symbol} has ${blocks} blocks in clusters of ${cluster}`);
    demand(
      cluster <= (architecture < 90 ? 1 : 8),
      `${symbol} has clusters of ${cluster} on sm_${architecture}`,
    );
    demand(threads > 0 && threads % 32 === 0 && threads <= maxThreads, `${symbol} has ${threads} threads`);
    demand(sharedBytes >= 0 && sharedBytes <= maxSharedBytes, `${symbol} has ${sharedBytes} shared bytes`);
    launchedSymbols.add(symbol);
  }

  encodeTensorMap: NativeDevice['encodeTensorMap'] = (
    to,
    data,
    elementBytes,
    length,
    lines,
    matrices,
    lineBytes,
    matrixBytes,
  ) => {
    mappedPointers.set(to, data);
    const isAligned = [data, lineBytes, matrixBytes].every((bytes) => bytes % 16 === 0);
    demand(isAligned, `a tensor map has strides of ${lineBytes} and ${matrixBytes} from ${data % 16}`);
    demand(Math.min(length, lines, matrices) > 0, 'a tensor map is empty');
    demand(
      length * elementBytes <= lineBytes && lines * lineBytes <= matrixBytes,
      "a tensor map's lines overlap",
    );
  };

  locate = () => ({ bytesLeft: ALLOCATION_SPACING, ordinal: 0 });
  createEvent = (): number => 0;
  hasPassed = (): boolean => true;
  fetchAsync: NativeDevice['fetchAsync'] = (_event, _to, _from, done) =>
    queueMicrotask(() => done(undefined));
  free(): void {}
  upload(): void {}
  copy(): void {}
  stage(): void {}
  readStaged(): void {}
  record(): void {}
  fetch(): void {}
  close(): void {}
}

export const loadStandIn: typeof loadAddon = () => ({
  addon: { probe: () => ({ version: 13000, devices: 1 }), Device: StandInDevice },
  readImage: (name) => new TextEncoder().encode(name),
});
