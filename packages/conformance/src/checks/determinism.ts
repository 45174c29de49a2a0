import type { Backend } from '@loglik/core';
import { TIERS, type Tier } from '../cases/case.js';
import { encode, sizeOf, zeros, type HostArray } from '../host-array.js';
import { invoke, readNumbers, uploadTo, type Placement, type Results } from '../invoke.js';
import { SUITES } from '../ops/index.js';
import { isInteger } from '../precision.js';
import { errorOf, expect, hasCode } from '../problems.js';
import { Subject } from '../subject.js';
import type { TestCall } from '../test-call.js';
import { fullestMethod, type Method } from '../tested-op.js';
import { CannotRun, type Check } from './check.js';
import { guarded, type Guarded } from './guarded.js';

interface Sample {
  name: string;
  method: Method;
  call: TestCall;
}

/** Calls with no data errors that the backend supports, each with the method that gives the most results. */
function* samples(backend: Backend, tier: Tier): Generator<Sample> {
  const subject = new Subject(backend, backend.name, tier);
  for (const suite of SUITES) {
    const method = fullestMethod(suite);
    for (const [i, each] of suite.cases().entries()) {
      const isDue =
        each.tier === 'quick' || TIERS.indexOf(each.tier) + (i % 7 === 0 ? 0 : 1) <= TIERS.indexOf(tier);
      if (!isDue || !each.isOrdinary || subject.lackForCase(method.name, each)) continue;
      const call = each.build();
      if (!subject.lackedDtype(call) && !subject.lackedFeature(suite, call))
        yield { name: `${method.name} ${each.title}`, method, call };
    }
  }
}

type Values = ArrayLike<number>[];

const readAll = (results: Results): Promise<Values> =>
  Promise.all(Object.values(results).flatMap((tensor) => (tensor ? [readNumbers(tensor)] : [])));

function compute(backend: Backend, { method, call }: Sample, operand: Placement['operand']): Promise<Values> {
  return backend.scope(() => [readAll(invoke(backend, method, call, { operand }))] as const)[0];
}

function expectSame({ name }: Sample, first: Values, second: Values, how: string): void {
  first.forEach((values, result) => {
    for (let i = 0; i < values.length; i++) {
      const other = second[result]![i];
      if (!Object.is(values[i], other))
        throw new Error(`${name}: ${values[i]} became ${other} at ${i} ${how}`);
    }
  });
}

/** Leaves several blocks of every small size in the pool, filled with one byte. */
function soilPool(backend: Backend, byte: number): void {
  const bytes = new Uint8Array(2 ** 17).fill(byte);
  backend.scope(() => {
    for (let size = 64; size <= bytes.length; size = Math.max(size + 64, Math.floor(size * 1.03))) {
      for (let copy = 0; copy < (size < 1024 ? 6 : 2); copy++) backend.tensor(bytes.subarray(0, size));
    }
  });
}

const acrossRuns: Check = {
  name: 'the same bits across runs, backends and whatever pooled memory held',
  needs: [],
  async run({ backend, create, tier }) {
    const other = await create();
    try {
      let count = 0;
      for (const sample of samples(backend, tier)) {
        if (count++ % 8 === 0) soilPool(other, count % 16 === 1 ? 0xff : 0x4b);
        const first = await compute(backend, sample, uploadTo(backend));
        expectSame(sample, first, await compute(backend, sample, uploadTo(backend)), 'on a second run');
        expectSame(
          sample,
          first,
          await compute(other, sample, uploadTo(other)),
          'with other contents in the pool',
        );
      }
      expect(count > 0, 'no case was run');
    } finally {
      other.dispose();
    }
  },
};

const acrossHostAlignments: Check = {
  name: 'the same bits from host views at any offset',
  needs: [],
  async run({ backend, tier }) {
    for (const sample of samples(backend, tier)) {
      // On the host a float that is no integer is refused, where the device would convert it.
      if (sample.call.options.dtype && isInteger(sample.call.options.dtype)) continue;
      const [first, ...others] = await Promise.all(
        [0, 1, 6].map((lead) => compute(backend, sample, (array) => encode(array, lead))),
      );
      for (const other of others) expectSame(sample, first!, other, 'at another offset');
    }
  },
};

const withinBounds: Check = {
  name: 'the same bits in wrapped memory at any offset, and nothing written outside it',
  needs: [],
  async run({ backend, tier }) {
    const probe = await errorOf(() =>
      backend.scope(() => void guarded(backend, encode(zeros([1], 'float32')), 0)),
    );
    if (hasCode(probe, 'UNSUPPORTED')) throw new CannotRun('this backend cannot wrap memory');
    let shift = 0;
    for (const sample of samples(backend, tier)) {
      const { method, call } = sample;
      if (method.name === 'tensor' || sizeOf((call.operands[0] as HostArray).shape) === 0) continue;
      const regions: Guarded[] = [];
      const operand = (array: HostArray) =>
        regions[regions.push(guarded(backend, encode(array), shift++ % 5)) - 1]!.tensor;
      const [first, second, ...intact] = backend.scope(() => {
        const aligned = invoke(backend, method, call, { operand: uploadTo(backend) });
        const outs = Object.entries(aligned).flatMap(([name, tensor]) =>
          tensor ? [[name, operand(zeros(tensor.shape, tensor.dtype))]] : [],
        );
        const shifted = invoke(backend, method, call, { operand, out: Object.fromEntries(outs) });
        return [readAll(aligned), readAll(shifted), ...regions.map((region) => region.isIntact())] as const;
      });
      expectSame(sample, await first, await second, 'in wrapped memory');
      expect((await Promise.all(intact)).every(Boolean), `${sample.name} wrote outside its tensors`);
    }
  },
};

export const DETERMINISM_CHECKS = [acrossRuns, acrossHostAlignments, withinBounds];
