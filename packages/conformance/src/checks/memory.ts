import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import type { Backend, Tensor } from '@loglik/core';
import { encode } from '../host-array.js';
import { invoke } from '../invoke.js';
import { errorOf, expect, hasCode } from '../problems.js';
import { Random } from '../random.js';
import { fullestMethod, smallestCall } from '../tested-op.js';
import { CannotRun, supportedOps, usesHostMemory, type Check } from './check.js';
import { labels, scores } from './data-errors.js';
import { expectLoss, readLossOf } from './lifecycle.js';

const MIB = 2 ** 20;

/** The most growth that counts as flat. A leak of 16 bytes a step shows in the heap over a million steps. */
const ALLOWED_GROWTH = { heap: 4 * MIB, resident: 64 * MIB, reserved: 32 * MIB };

async function measure(backend: Backend): Promise<typeof ALLOWED_GROWTH> {
  setFlagsFromString('--expose-gc');
  const collect = runInNewContext('gc') as () => void;
  for (let round = 0; round < 3; round++) {
    await new Promise((resolve) => setTimeout(resolve, 10));
    collect();
  }
  const { heapUsed, rss } = process.memoryUsage();
  return { heap: heapUsed, resident: rss, reserved: backend.memory().reservedBytes };
}

/** Compares memory after a third of the steps, when pools and caches are warm, with memory at the end. */
async function expectFlat(backend: Backend, steps: number, step: (index: number) => unknown): Promise<void> {
  const run = async (from: number, to: number) => {
    for (let index = from; index < to; index++) await step(index);
    return measure(backend);
  };
  const warm = await run(0, Math.floor(steps / 3));
  const end = await run(Math.floor(steps / 3), steps);
  for (const [kind, allowed] of Object.entries(ALLOWED_GROWTH) as [keyof typeof end, number][]) {
    const growth = end[kind] - warm[kind];
    expect(growth <= allowed, `${kind} memory grew by ${(growth / MIB).toFixed(1)} MiB in ${steps} steps`);
  }
}

const smallSteps: Check = {
  name: 'memory stays flat over many small steps',
  needs: ['nllLossWithGrad'],
  async run({ backend, tier }) {
    const input = scores(backend);
    const target = labels();
    await expectFlat(backend, { quick: 1500, default: 100_000, full: 1_000_000 }[tier], (index) => {
      const result = backend.nllLossWithGrad(input, target);
      const read = index % 100 === 0 && expectLoss(result.loss.item(), 1);
      result.dispose();
      return read;
    });
    input.dispose();
  },
};

const everyOp: Check = {
  name: 'memory stays flat over steps of every op',
  needs: [],
  async run({ backend, tier }) {
    const calls = supportedOps(backend).map((op) => ({ method: fullestMethod(op), call: smallestCall(op) }));
    await expectFlat(backend, { quick: 60, default: 3000, full: 30_000 }[tier], () => {
      for (const { method, call } of calls)
        backend.scope(() => void invoke(backend, method, call, { operand: encode }));
      return backend.sync();
    });
  },
};

const varyingShapes: Check = {
  name: 'memory stays flat over steps of varying shapes',
  needs: ['crossEntropyWithGrad', 'choleskyInverse'],
  async run({ backend, tier }) {
    const random = new Random('varying shapes');
    const longest = tier === 'quick' ? 30 : 300;
    const zeros = new Float32Array((longest + 1) ** 2);
    await expectFlat(backend, tier === 'quick' ? 150 : 10_000, () => {
      const [rows, classes, n] = [
        1 + random.below(longest),
        2 + random.below(longest),
        1 + random.below(longest / 7),
      ];
      const loss = backend.scope(() => {
        backend.choleskyInverse(
          backend.cholesky({ data: zeros.subarray(0, n * n), shape: [n, n] }, { jitter: 1 }),
        );
        const input = { data: zeros.subarray(0, rows * classes), shape: [rows, classes] };
        return backend.crossEntropyWithGrad(input, new Int32Array(rows)).loss.item();
      });
      return expectLoss(loss, Math.log(classes));
    });
  },
};

const unreadErrors: Check = {
  name: 'errors that are never read take bounded memory',
  needs: ['nllLoss'],
  async run({ backend, tier }) {
    const [input, target] = [scores(backend), backend.tensor(labels(4))];
    const sound = backend.tensor([0]);
    await expectFlat(backend, { quick: 1500, default: 210_000, full: 600_000 }[tier], (index) => {
      try {
        backend.nllLoss(input, target).dispose();
      } catch (error) {
        if (!hasCode(error, 'INVALID_DATA')) throw error;
      }
      // Waiting on an unrelated tensor keeps the device's own queue short.
      return index % 1000 === 0 && sound.read();
    });
    const error = await errorOf(() => backend.sync());
    expect(
      error === undefined || (hasCode(error, 'INVALID_DATA') && error.index === 4),
      `sync gave ${error}`,
    );
    await expectLoss(readLossOf(backend, 2), 2);
    for (const tensor of [input, target, sound]) tensor.dispose();
  },
};

/** Takes a tensor and uses a little of it, since WebGPU may report memory only at a read. */
async function tryToTake(backend: Backend, bytes: number, held: Tensor[]): Promise<boolean> {
  const error = await errorOf(async () => {
    // A backend may limit the length of a class axis.
    const rows = Math.ceil(bytes / 2 ** 30);
    held.push(backend.empty([rows, Math.floor(bytes / 4 / rows)], 'float32'));
    await backend.scope(() => backend.nllLoss(held.at(-1)!, new Int32Array(rows)).read());
  });
  if (error && !hasCode(error, 'OUT_OF_MEMORY')) throw error;
  return !error;
}

const outOfMemory: Check = {
  name: 'after running out of memory the pool is trimmed and the backend goes on',
  needs: ['nllLoss'],
  async run({ backend }) {
    if (backend.name !== 'cpu' && usesHostMemory(backend)) {
      throw new CannotRun("filling this device would take all of the host's memory");
    }
    const idle = 16 * MIB;
    backend.empty([idle], 'uint8').dispose();
    const held: Tensor[] = [];
    // From the largest size down, until one fits and then fails. A host that overcommits never gets that far.
    let bytes = Math.min(backend.info.maxTensorBytes, 2 ** 42);
    let [taken, refused] = [0, 0];
    while (taken < (refused > 0 ? 4 : 256) && bytes > idle) {
      if (await tryToTake(backend, bytes, held)) taken++;
      else if (++refused && taken > 0) break;
      else bytes /= 2;
    }
    if (refused === 0) throw new CannotRun(`${taken} tensors of ${bytes} bytes all fitted`);
    const { usedBytes, reservedBytes } = backend.memory();
    for (const tensor of held) tensor.dispose();
    expect(reservedBytes - usedBytes < idle, `the pool still keeps ${reservedBytes - usedBytes} bytes`);
    const error = await errorOf(() => backend.sync());
    expect(error === undefined || hasCode(error, 'OUT_OF_MEMORY'), `sync gave ${error}`);
    await expectLoss(readLossOf(backend, 3), 3);
    expect(await tryToTake(backend, 4 * idle, held), 'memory is still short after every tensor was disposed');
    held.at(-1)!.dispose();
  },
};

export const MEMORY_CHECKS = [smallSteps, everyOp, varyingShapes, unreadErrors, outOfMemory];
