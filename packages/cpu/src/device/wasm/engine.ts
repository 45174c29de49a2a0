import { MailboxLayout } from '../../generated/arguments.js';
import type { Engine } from '../engine.js';
import { unavailable } from '../unavailable.js';
import { Heap } from './heap.js';

/**
 * The build puts the module here, so that bundlers and servers need know nothing of it. It is gzipped first,
 * since a server compresses base64 poorly. Empty without clang.
 */
declare const WASM_BASE64: string;

/** What addon/wasm.cc exports. */
interface Exports {
  memory: WebAssembly.Memory;
  __heap_base: WebAssembly.Global;
  mailbox(): number;
  run(): number;
}

let compiled: Promise<WebAssembly.Module> | undefined;

async function compile(): Promise<WebAssembly.Module> {
  const text = atob(WASM_BASE64);
  if (text.length === 0)
    throw unavailable(
      'this copy was built without the WebAssembly engine. Install clang and lld, and build it again.',
    );
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = text.charCodeAt(i);
  try {
    const unzipped = new Blob([bytes]).stream().pipeThrough(new DecompressionStream('gzip'));
    return await WebAssembly.compile(await new Response(unzipped).arrayBuffer());
  } catch (cause) {
    const needs = "It needs WebAssembly with SIMD, and 'wasm-unsafe-eval' in any Content Security Policy.";
    throw unavailable(`the WebAssembly engine did not compile (${String(cause)}). ${needs}`, cause);
  }
}

class Instance {
  readonly exports: Exports;
  readonly heap: Heap;
  bytes!: Uint8Array;
  mailbox!: DataView;

  constructor(instance: WebAssembly.Instance) {
    this.exports = instance.exports as unknown as Exports;
    this.heap = new Heap(this.exports.memory, this.exports.__heap_base.value);
    this.refreshViews();
  }

  /** Growing the memory detaches them. */
  refreshViews(): void {
    const { buffer } = this.exports.memory;
    if (this.bytes?.buffer === buffer) return;
    this.bytes = new Uint8Array(buffer);
    this.mailbox = new DataView(buffer, this.exports.mailbox(), MailboxLayout.bytes);
  }
}

/** Each engine has a separate memory. `info` is added to what it reports. */
export async function openWasm(info: object = {}): Promise<Engine> {
  const module = await (compiled ??= compile());
  // Dropped on disposal: that is the only way to give a WebAssembly memory back.
  let instance: Instance | undefined = await WebAssembly.instantiate(module).then(
    (made) => new Instance(made),
    (cause: unknown) => {
      throw unavailable(
        `the WebAssembly engine did not start (${String(cause)}). Dispose backends that are no longer needed.`,
        cause,
      );
    },
  );
  return {
    info: {
      device: 'WebAssembly',
      engine: 'wasm',
      instructionSet: 'simd128',
      threads: 1,
      maxTensorBytes: 2 ** 31 - 2 ** 16,
      maxTensorBytesHint: 'WebAssembly has 32-bit addresses: use a smaller batch, or the native engine',
      ...info,
    },
    maxIdleBytes: 256 << 20,
    addressBytes: 4,
    mailbox: () => instance!.mailbox,
    run: () => instance!.exports.run(),
    allocate(bytes) {
      const address = instance!.heap.allocate(bytes);
      instance!.refreshViews();
      return address;
    },
    free: (address) => instance?.heap.free(address),
    write: (address, from) =>
      instance!.bytes.set(new Uint8Array(from.buffer, from.byteOffset, from.byteLength), address),
    read: (address, to) => new Uint8Array(to).set(instance!.bytes.subarray(address, address + to.byteLength)),
    dispose: () => void (instance = undefined),
  };
}
