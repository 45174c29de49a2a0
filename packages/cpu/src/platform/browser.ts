import type { Engine } from '../device/engine.js';
import { unavailable } from '../device/unavailable.js';
import type { Helper, HelperSetup } from '../device/wasm/job.js';

export const instructionSets: readonly string[] = [];

export function openNative(): Engine {
  throw unavailable("the native engine needs Node. Use engine: 'wasm' or 'auto' here.");
}

/** A browser has no other engine. */
export function warnOfWasm(_reason: string): void {}

export const isNode: boolean = false;

export function processors(): number {
  return globalThis.navigator?.hardwareConcurrency || 1;
}

export function whyNoThreads(): string | undefined {
  return globalThis.crossOriginIsolated ? undefined : 'the page is not cross-origin isolated';
}

export function startHelper(source: string, setup: HelperSetup): Helper {
  const start = 'onmessage = ({ data }) => helper.serve(data, () => postMessage(0))';
  const url = URL.createObjectURL(new Blob([`${source};${start}`], { type: 'text/javascript' }));
  const worker = new Worker(url);
  const ready = new Promise<void>((resolve, reject) => {
    worker.onmessage = () => resolve();
    worker.onerror = () =>
      reject(new Error('a worker did not start. A Content Security Policy needs worker-src blob:'));
  });
  worker.postMessage(setup);
  return { ready: ready.finally(() => URL.revokeObjectURL(url)), stop: () => worker.terminate() };
}
