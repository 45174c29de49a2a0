import type { Backend, Tensor } from '@loglik/core';
import { encode, sizeOf, type HostArray } from '../host-array.js';
import { arraysOf, invoke, uploadTo } from '../invoke.js';
import { isInteger } from '../precision.js';
import { errorOf, expect, hasCode } from '../problems.js';
import { Random } from '../random.js';
import { faultyCall, fullestMethod, smallestCall } from '../tested-op.js';
import { CannotRun, supportedOps, type Check } from './check.js';

const ROWS = 97;

export const scores = (backend: Backend, value = -1): Tensor =>
  backend.tensor(new Float32Array(ROWS * 3).fill(value), { shape: [ROWS, 3] });

/** Labels for `scores`, with a bad one at `badIndex` if it is given. */
export function labels(badIndex?: number): Int32Array {
  const values = new Int32Array(ROWS);
  if (badIndex !== undefined) values[badIndex] = 3;
  return values;
}

async function expectFault(what: string, attempt: () => unknown, op: string, index: number): Promise<void> {
  const error = await errorOf(attempt);
  expect(hasCode(error, 'INVALID_DATA'), `${what} gave ${error ?? 'no error'}, not INVALID_DATA`);
  expect(
    error.op === op && error.index === index,
    `${what} blamed ${error.op} at ${error.index}, not ${op} at ${index}`,
  );
}

/** For the checks that concern errors which a device records for later. */
async function requireDeferredErrors(backend: Backend): Promise<void> {
  const thrown = await errorOf(() =>
    backend.scope(() => void backend.nllLoss(scores(backend), backend.tensor(labels(0)))),
  );
  if (hasCode(thrown, 'INVALID_DATA')) throw new CannotRun('this backend throws data errors from the call');
  await expectFault('sync', () => backend.sync(), 'nllLoss', 0);
}

const inFlight: Check = {
  name: 'of 10,000 calls in flight, exactly the bad ones reject, each with its own index',
  needs: ['nllLoss'],
  async run({ backend, tier }) {
    const random = new Random('in flight');
    const input = scores(backend);
    const calls = Array.from({ length: tier === 'quick' ? 1500 : 10_000 }, (_, call) => {
      const badIndex = random.below(7) === 0 ? random.below(ROWS) : undefined;
      try {
        const loss = backend.scope(() =>
          backend.nllLoss(input, backend.tensor(labels(badIndex)), { normalizer: call + 1 }),
        );
        return { call, badIndex, loss, read: () => loss.item() };
      } catch (error) {
        return { call, badIndex, read: () => Promise.reject(error) };
      }
    });
    // The last first, so that no result depends on the reads before it.
    const checks = calls.toReversed().map(async ({ call, badIndex, read }) => {
      if (badIndex !== undefined) return expectFault(`call ${call}`, read, 'nllLoss', badIndex);
      const loss = await read();
      expect(Math.abs((loss * (call + 1)) / ROWS - 1) < 1e-5, `call ${call} gave ${loss}`);
    });
    await Promise.all(checks);
    await backend.sync();
    for (const { loss } of calls) loss?.dispose();
    input.dispose();
  },
};

const followsResults: Check = {
  name: 'a data error follows what is computed from it, until that is overwritten',
  needs: ['nllLossBackward', 'logSoftmax'],
  async run({ backend }) {
    await requireDeferredErrors(backend);
    const tensors = backend.scope(() => {
      const input = scores(backend);
      const grad = backend.nllLossBackward(1, input, backend.tensor(labels(5)));
      return {
        input,
        grad,
        view: grad.reshape([3, ROWS]),
        derived: backend.logSoftmax(grad),
        copy: backend.tensor(grad),
      };
    });
    const { input, grad, view, derived, copy } = tensors;
    for (const [name, tensor] of [
      ...Object.entries({ grad, view, derived, copy }),
      ['grad again', grad] as const,
    ]) {
      await expectFault(`reading ${name}`, () => tensor.read(), 'nllLossBackward', 5);
    }
    expect((await input.read())[0] === -1, 'the input does not read normally');
    const earlier = errorOf(() => grad.read());
    backend.nllLossBackward(1, input, labels(), { reduction: 'sum', out: grad });
    expect((await view.read())[0] === -1, 'an overwritten tensor does not read normally');
    expect(hasCode(await earlier, 'INVALID_DATA'), 'a read from before the overwrite did not reject');
    await expectFault('reading derived', () => derived.read(), 'nllLossBackward', 5);
    await backend.sync();
    for (const tensor of Object.values(tensors)) tensor.dispose();
  },
};

const syncReportsOnce: Check = {
  name: 'sync rejects once, with the oldest error that no read has reported',
  needs: ['nllLoss'],
  async run({ backend }) {
    await requireDeferredErrors(backend);
    const [first, second] = backend.scope(() =>
      [1, 2].map((bad) => backend.nllLoss(scores(backend), backend.tensor(labels(bad)))),
    );
    await expectFault('reading', () => first!.read(), 'nllLoss', 1);
    first!.dispose();
    second!.dispose();
    await expectFault('sync', () => backend.sync(), 'nllLoss', 2);
    await backend.sync();
  },
};

const reportedUnread: Check = {
  name: 'every op reports a data error once, even if no result is read',
  needs: [],
  async run({ backend }) {
    for (const op of supportedOps(backend).filter(({ badValue }) => badValue)) {
      const call = faultyCall(op);
      for (const method of op.methods) {
        const attempt = (): Promise<void> => {
          backend.scope(() => void invoke(backend, method, call, { operand: uploadTo(backend) }));
          return backend.sync();
        };
        await expectFault(method.name, attempt, method.name, op.reference(call).fault!);
        await backend.sync();
      }
    }
  },
};

/** A tensor like `array` that a call with a bad label has written. */
function tainted(backend: Backend, { shape }: HostArray): Tensor {
  const row = backend.empty([sizeOf(shape)], 'float32');
  return backend.nllLossBackward(1, row, backend.tensor(Int32Array.of(-1), { shape: [] })).reshape(shape);
}

const passedOn: Check = {
  name: 'every op passes on the data error of each operand to each result',
  needs: ['nllLoss', 'nllLossBackward'],
  async run({ backend }) {
    await requireDeferredErrors(backend);
    for (const op of supportedOps(backend)) {
      const method = fullestMethod(op);
      const call = smallestCall(op);
      for (const spoiled of arraysOf(call).filter(({ dtype }) => !isInteger(dtype))) {
        const operand = (array: HostArray) => (array === spoiled ? tainted(backend, array) : encode(array));
        const checks = backend.scope(() =>
          Object.entries(invoke(backend, method, call, { operand })).map(([name, result]) =>
            expectFault(`reading ${name} of ${method.name}`, () => result!.read(), 'nllLossBackward', 0),
          ),
        );
        await Promise.all(checks);
      }
    }
  },
};

export const DATA_ERROR_CHECKS = [inFlight, followsResults, syncReportsOnce, reportedUnread, passedOn];
