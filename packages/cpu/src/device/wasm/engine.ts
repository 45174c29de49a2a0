import { isNode, processors, whyNoThreads } from '#platform';
import { MailboxLayout } from '../../generated/arguments.js';
import type { Engine } from '../engine.js';
import { unavailable } from '../unavailable.js';
import { Heap } from './heap.js';
import type { Exports } from './job.js';
import { moduleWith } from './module.js';
import { Pool, STACK_BYTES } from './pool.js';
import { hasRelaxedSimd } from './rewrite.js';

export interface WasmSettings {
  threads?: number;
  /** Lets `threads` exceed the processors. */
  oversubscribe?: boolean;
  /** Added to what the engine reports. */
  info?: object;
}

/** As CMakeLists.txt links the module. */
const PAGES = { initial: 8, maximum: 65536 };

class Instance {
  readonly memory: WebAssembly.Memory;
  readonly exports: Exports;
  readonly heap: Heap;
  readonly pool?: Pool;
  bytes!: Uint8Array;
  mailbox!: DataView;
  #aligned?: Uint8Array;

  constructor(module: WebAssembly.Module, memory: WebAssembly.Memory, exports: Exports, helpers: number) {
    this.memory = memory;
    this.exports = exports;
    this.heap = new Heap(memory, exports.mailbox() + MailboxLayout.bytes);
    if (helpers > 0) this.pool = new Pool(module, memory, this.heap.allocate(helpers * STACK_BYTES));
    this.refreshViews();
  }

  write(address: number, from: Uint8Array): void {
    if (!this.pool || from.byteOffset % 8 === 0) return this.bytes.set(from, address);
    // V8 fills shared memory byte by byte from a source that is not aligned.
    const aligned = (this.#aligned ??= new Uint8Array(1 << 16));
    for (let at = 0; at < from.length; at += aligned.length) {
      const part = from.subarray(at, at + aligned.length);
      aligned.set(part);
      this.bytes.set(aligned.subarray(0, part.length), address + at);
    }
  }

  /** Growing the memory outdates them. */
  refreshViews(): void {
    const { buffer } = this.memory;
    if (this.bytes?.buffer === buffer) return;
    this.bytes = new Uint8Array(buffer);
    this.mailbox = new DataView(buffer, this.exports.mailbox(), MailboxLayout.bytes);
  }
}

async function instantiate(threads: number, isRelaxed: boolean): Promise<Instance> {
  const module = await moduleWith({ isShared: threads > 1, isRelaxed });
  const runTasks = (_pool: number, workers: number, tasks: number, task: number, closure: number): void =>
    instance.pool!.run(instance.exports, workers, tasks, task, closure);
  let instance: Instance;
  try {
    const memory = new WebAssembly.Memory({ ...PAGES, shared: threads > 1 });
    const { exports } = await WebAssembly.instantiate(module, { env: { memory, runTasks } });
    return (instance = new Instance(module, memory, exports as unknown as Exports, threads - 1));
  } catch (cause) {
    throw unavailable(
      `the WebAssembly engine did not start (${String(cause)}). Dispose backends that are no longer needed.`,
      cause,
    );
  }
}

/** A page's workers start only while it is idle, so they are awaited here. Node's start when a job first wants them. */
async function instantiateThreaded(threads: number, isRelaxed: boolean): Promise<Instance> {
  const instance = await instantiate(threads, isRelaxed);
  if (isNode) return instance;
  try {
    const helpers = instance.pool!.grow(threads - 1);
    if (helpers.length < threads - 1) throw new Error('a worker could not be made');
    await Promise.all(helpers.map(({ ready }) => ready));
    return instance;
  } catch (error) {
    instance.pool!.stop();
    throw error;
  }
}

/** Each engine has a separate memory. */
export async function openWasm({ threads = Infinity, oversubscribe, info }: WasmSettings): Promise<Engine> {
  const isRelaxed = hasRelaxedSimd();
  let threadsUnavailable = threads > 1 ? whyNoThreads() : undefined;
  if (!oversubscribe) threads = Math.min(threads, processors());
  // Dropped on disposal: that is the only way to give a WebAssembly memory back.
  let instance: Instance | undefined;
  if (threads > 1 && !threadsUnavailable)
    instance = await instantiateThreaded(threads, isRelaxed).catch(
      (error: Error) => void (threadsUnavailable = error.message),
    );
  instance ??= await instantiate((threads = 1), isRelaxed);
  return {
    info: {
      device: 'WebAssembly',
      engine: 'wasm',
      instructionSet: isRelaxed ? 'relaxed-simd' : 'simd128',
      threads,
      ...(threadsUnavailable && { threadsUnavailable }),
      maxTensorBytes: 2 ** 31 - 2 ** 16,
      maxTensorBytesHint: 'WebAssembly has 32-bit addresses: use a smaller batch, or the native engine',
      ...info,
    },
    maxIdleBytes: 256 << 20,
    addressBytes: 4,
    mailbox: () => instance!.mailbox,
    run: () => instance!.exports.run(threads),
    allocate(bytes) {
      const address = instance!.heap.allocate(bytes);
      instance!.refreshViews();
      return address;
    },
    free: (address) => instance?.heap.free(address),
    write: (address, from) =>
      instance!.write(address, new Uint8Array(from.buffer, from.byteOffset, from.byteLength)),
    read: (address, to) => new Uint8Array(to).set(instance!.bytes.subarray(address, address + to.byteLength)),
    dispose() {
      instance?.pool?.stop();
      instance = undefined;
    },
  };
}
