import type { Dtype } from '@loglik/core';
import fc from 'fast-check';
import { sizeOf } from '../../conformance/src/host-array.js';
import { Random } from '../../conformance/src/random.js';
import type { TestCall } from '../../conformance/src/test-call.js';
import type { TestedOp } from '../../conformance/src/tested-op.js';

/** Calls of an op, with sizes up to `longest` and the options that its cases choose from. */
export function randomCalls(
  op: TestedOp,
  dtypes: readonly Dtype[],
  longest: number,
): fc.Arbitrary<{ build(): TestCall }> {
  const size = fc.oneof(fc.integer({ min: 1, max: 6 }), fc.integer({ min: 1, max: longest }));
  const shape =
    op.layout === 'matrices'
      ? fc.tuple(fc.array(fc.nat(5), { maxLength: 2 }), size).map(([batch, n]) => [...batch, n, n])
      : fc.array(size, { minLength: 1, maxLength: 4 }).filter((sizes) => sizeOf(sizes) <= longest ** 3 / 8);
  return fc.record({ dtype: fc.constantFrom(...dtypes), shape, seed: fc.nat() }).map(({ seed, ...spec }) => ({
    build: () => op.randomCall(spec, new Random(`${seed}`)),
    [fc.toStringMethod]: () => `${op.name} ${spec.dtype}[${spec.shape}] from the seed ${seed}`,
  }));
}
