import { createCpu, type LoglikError } from '@loglik/cpu';
import * as models from '@loglik/models';
import { createWebGpu } from '@loglik/webgpu';
import { check, type Answer, type Request } from './check.js';
import type { scoreOnGpu } from './onnxruntime.js';

function checkInWorker(request: Request): Promise<Answer> {
  const worker = new Worker(new URL('./worker.ts', import.meta.url), { type: 'module' });
  return new Promise<Answer>((resolve, reject) => {
    worker.addEventListener('message', ({ data }: MessageEvent<Answer>) => resolve(data));
    worker.addEventListener('error', ({ message }) => reject(new Error(message)));
    worker.postMessage(request);
  }).finally(() => worker.terminate());
}

const codeOf = (attempt: Promise<unknown>): Promise<string> =>
  attempt.then(
    () => 'no error',
    (error: LoglikError) => error.code,
  );

/** Starts reads on a borrowed device, which its owner then destroys. */
async function loseDevice(): Promise<string[]> {
  const device = await (await navigator.gpu.requestAdapter())!.requestDevice();
  const k = await createWebGpu({ device });
  const read = async (): Promise<number> => k.nllLoss([[1, 2]], [0]).item();
  const before = await codeOf(read());
  const pending = codeOf(read());
  device.destroy();
  await device.lost;
  return [before, await pending, await codeOf(read()), await codeOf(k.sync())];
}

const api = {
  models,
  createCpu,
  createWebGpu,
  check,
  checkInWorker,
  loseDevice,
  scoreOnGpu: async (...args: Parameters<typeof scoreOnGpu>) =>
    (await import('./onnxruntime.js')).scoreOnGpu(...args),
  openNative: () => codeOf(createCpu({ engine: 'native' })),
  openWebGpu: () => codeOf(createWebGpu()),
};

declare global {
  var loglik: typeof api;
}
globalThis.loglik = api;
