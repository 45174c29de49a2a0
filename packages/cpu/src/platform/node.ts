import { Worker } from 'node:worker_threads';
import type { Helper, HelperSetup } from '../device/wasm/job.js';

export { openNative } from '../device/native/engine.js';
export { usableProcessors as processors } from '../device/native/processors.js';

export const isNode: boolean = true;

export function whyNoThreads(): string | undefined {
  return process.permission?.has('worker') === false ? 'Node was started without --allow-worker' : undefined;
}

export function startHelper(source: string, setup: HelperSetup): Helper {
  const start = "require('node:worker_threads').parentPort.once('message', helper.serve)";
  const worker = new Worker(`${source};${start}`, { eval: true, execArgv: [], env: {} });
  // One that cannot start takes no task.
  worker.on('error', () => {}).postMessage(setup);
  worker.unref();
  return { stop: () => void worker.terminate() };
}

let hasWarned = false;

/** On a server WebAssembly is several times slower, and is most often an accident of deploying. */
export function warnOfWasm(reason: string): void {
  if (!hasWarned)
    process.emitWarning(`loglik is running on WebAssembly. ${reason}`, { code: 'LOGLIK_NO_NATIVE' });
  hasWarned = true;
}

/** Those that the addon is built with. The processor may lack some. */
export const instructionSets: readonly string[] =
  process.arch === 'x64' ? ['avx512', 'avx2', 'sse2'] : ['neon'];
