// usage: node lifecycle.mjs BACKEND SCENARIO. Each scenario prints "done", and must then exit by itself.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { setTimeout } from 'node:timers/promises';
import { Worker, isMainThread, parentPort, workerData } from 'node:worker_threads';
import { createNamed } from './create-named.mjs';

const [name, scenario] = isMainThread ? process.argv.slice(2) : workerData;

const create = () => createNamed(name);

/** Its loss is `value`. On the CPU it is large enough to wake the thread pool. */
function step(k, value = 1) {
  const rows = name === 'webgpu' ? 2 ** 12 : 2 ** 16;
  return k.nllLossWithGrad(
    { data: new Float32Array(rows * 16).fill(-value), shape: [rows, 16] },
    new Uint8Array(rows),
  );
}

async function train(k, steps) {
  for (let i = 0; i < steps; i++) assert.equal(await k.scope(() => step(k, i + 1).loss.item()), i + 1);
}

const inWorker = (task) => new Worker(new URL(import.meta.url), { workerData: [name, task] });

async function outlive(task) {
  const worker = inWorker(task);
  await once(worker, 'message');
  await worker.terminate();
  await train(await create(), 2);
}

const SCENARIOS = {
  async 'is never used'() {
    await create();
  },
  async 'is disposed'() {
    const k = await create();
    await train(k, 5);
    k.dispose();
  },
  async 'is not disposed'() {
    await train(await create(), 5);
  },
  async 'has work and a data error that nobody reads'() {
    const k = await create();
    step(k);
    try {
      k.nllLoss([1], 5);
    } catch (error) {
      assert.equal(error.code, 'INVALID_DATA');
    }
  },
  async 'is disposed with a read in flight'() {
    const k = await create();
    const read = step(k).loss.item();
    k.dispose();
    assert.equal(await read, 1);
  },
  async 'is dropped and collected'() {
    for (let i = 0; i < 4; i++) {
      await train(await create(), 1);
      globalThis.gc();
    }
  },
  async 'meets process.exit with a read in flight'() {
    void step(await create()).grad.read();
    console.log('done');
    process.exit(0);
  },
  async 'is disposed with a read in flight, and meets process.exit'() {
    const k = await create();
    void step(k).grad.read();
    k.dispose();
    console.log('done');
    process.exit(0);
  },
  async 'meets an uncaught error with a read in flight'() {
    void step(await create()).grad.read();
    console.log('done');
    process.once('exit', () => (process.exitCode = 0));
    throw new Error('uncaught');
  },
  async 'meets process.exit after sync'() {
    const k = await create();
    step(k);
    await k.sync();
    console.log('done');
    process.exit(0);
  },
  async 'runs in workers and the main thread at once'() {
    const exits = ['is disposed', 'is not disposed', 'is disposed with a read in flight'].map((task) =>
      once(inWorker(task), 'exit'),
    );
    const k = await create();
    await train(k, 5);
    assert.deepEqual((await Promise.all(exits)).flat(), [0, 0, 0]);
    await train(k, 2);
  },
  async 'outlives workers that exit or throw with a read in flight'() {
    for (const task of ['meets process.exit', 'meets an uncaught error']) {
      const worker = inWorker(`${task} with a read in flight`).on('error', () => {});
      await new Promise((resolve) => worker.on('exit', resolve));
    }
    await train(await create(), 2);
  },
  'outlives a worker that is terminated while it waits': () => outlive('waits for ever'),
  'outlives a worker that is terminated while it works': () => outlive('works for ever'),
  async 'waits for ever'() {
    const k = await create();
    await train(k, 1);
    await k.sync();
    // Dawn looks for finished work on one more turn of the event loop.
    await setTimeout(50);
    parentPort.postMessage('started');
    await once(parentPort, 'message');
  },
  async 'works for ever'() {
    const k = await create();
    await train(k, 1);
    parentPort.postMessage('started');
    for (;;) step(k).dispose();
  },
};

await SCENARIOS[scenario]();
if (isMainThread) console.log('done');
