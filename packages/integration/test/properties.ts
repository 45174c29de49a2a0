import { LoglikError, type Backend, type Dtype } from '@loglik/core';
import { createCpu } from '@loglik/cpu';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { encode, sizeOf } from '../../conformance/src/host-array.js';
import { invoke, readNumbers } from '../../conformance/src/invoke.js';
import { METHOD_DTYPES, OPS } from '../../conformance/src/ops/index.js';
import { isDouble } from '../../conformance/src/precision.js';
import type { TestCall } from '../../conformance/src/test-call.js';
import { fullestMethod, type TestedOp } from '../../conformance/src/tested-op.js';
import { Trial } from '../../conformance/src/trial.js';
import { eachBackend } from './backends.js';
import { untyped } from './helpers.js';
import { randomCalls } from './random-calls.js';

const SEED = Number(process.env.LOGLIK_SEED ?? 20240);

/** The bytes of every result. */
async function bytesOf(k: Backend, op: TestedOp, call: TestCall): Promise<Buffer> {
  const reads = k.scope(() => {
    const results = invoke(k, fullestMethod(op), call, { operand: encode });
    return Object.values(results).flatMap((tensor) => (tensor ? [tensor.read()] : []));
  });
  return Buffer.concat((await Promise.all(reads)).map(({ buffer }) => Buffer.from(buffer)));
}

const junk = fc.oneof(
  fc.anything({
    withTypedArray: true,
    withBigInt: true,
    withSparseArray: true,
    withBoxedValues: true,
    maxDepth: 2,
  }),
  fc.record(
    {
      data: fc.oneof(
        fc.float32Array({ maxLength: 6 }),
        fc.uint16Array({ maxLength: 6 }),
        fc.array(fc.double()),
      ),
      shape: fc.array(fc.integer({ min: -1, max: 3 }), { maxLength: 3 }),
      strides: fc.array(fc.integer({ min: -3, max: 3 }), { maxLength: 3 }),
      offset: fc.integer({ min: -1, max: 6 }),
      dtype: fc.constantFrom('float16', 'float32', 'complex64', 'uint8', 'int64'),
    },
    { requiredKeys: ['data', 'shape'] },
  ),
  fc.constantFrom(
    0,
    1,
    [0],
    [0, 1],
    [[1]],
    [
      [2, 0],
      [0, 2],
    ],
    [[1, 2]],
    [],
  ),
);

/** Declares the properties. `effort` multiplies the number of random calls. */
export function testProperties(effort: number): void {
  eachBackend(({ name, k, create, isSoftwareGpu }) => {
    function agreesWithReference(backend: Backend, op: TestedOp, runs: number): Promise<void> {
      const dtypes = op.dtypes.filter((dtype) => name !== 'webgpu' || !isDouble(dtype));
      const methods = isSoftwareGpu ? [fullestMethod(op)] : op.methods;
      const property = fc.asyncProperty(randomCalls(op, dtypes, 40), async ({ build }) => {
        const errors = await new Trial(op, build()).run(backend, methods);
        expect(errors.filter(Boolean)).toEqual([]);
      });
      return fc.assert(property, { seed: SEED + OPS.indexOf(op), numRuns: runs * effort });
    }

    test.for(OPS)('$name agrees with the reference on random shapes, axes and options', (op) =>
      agreesWithReference(k, op, isSoftwareGpu ? 1 : 40),
    );

    if (name === 'wasm')
      test('and so does every op at addresses past 2^31', async () => {
        using crowded = await create();
        using _low = crowded.empty([2 ** 30], 'uint8');
        using _high = crowded.empty([2 ** 30], 'uint8');
        for (const op of OPS) await agreesWithReference(crowded, op, 12);
      });

    test('a strided view has the values of its dense copy', () => {
      const axes = fc.array(fc.record({ size: fc.nat(4), stride: fc.integer({ min: -9, max: 9 }) }), {
        maxLength: 4,
      });
      const dtypes = fc.constantFrom<Dtype>('float16', 'float32', 'uint8', 'int64');
      const property = fc.asyncProperty(axes, dtypes, fc.nat(3), async (view, dtype, lead) => {
        const offset = 110;
        const indices = view.reduce(
          (starts, { size, stride }) =>
            starts.flatMap((start) => Array.from({ length: size }, (_, i) => start + i * stride)),
          [offset],
        );
        const { data } = encode(
          { shape: [221], dtype, data: Float64Array.from({ length: 221 }, (_, i) => i) },
          lead,
        );
        const shape = view.map(({ size }) => size);
        using tensor = k.tensor({ data, shape, dtype, strides: view.map(({ stride }) => stride), offset });
        expect(tensor.size).toBe(sizeOf(shape));
        expect(Array.from(await readNumbers(tensor))).toEqual(indices);
      });
      return fc.assert(property, { seed: SEED, numRuns: 100 * effort });
    });

    if (name !== 'webgpu')
      test('any arguments give a result or a LoglikError, and leak nothing', async () => {
        const methods = [...Object.keys(METHOD_DTYPES), 'tensor', 'empty', 'wrap'];
        const keys = fc.constantFrom(
          'axis',
          'weight',
          'reduction',
          'normalizer',
          'out',
          'info',
          'gamma',
          'posWeight',
          'logVariance',
          'mean',
          'bias',
          'wrt',
          'shift',
          'attentionMask',
          'softcap',
          'top',
          'inputLengths',
          'targetLengths',
          'blank',
          'noise',
          'transposeA',
          'shape',
          'dtype',
        );
        const property = fc.property(
          fc.constantFrom(...methods),
          fc.array(junk, { minLength: 1, maxLength: 4 }),
          fc.dictionary(keys, junk, { maxKeys: 1 }),
          (method, args, options) => {
            try {
              untyped(k)
                [method](...args, options)
                .dispose();
            } catch (error) {
              if (!(error instanceof LoglikError)) throw error;
            }
            expect(k.memory().tensors).toBe(0);
          },
        );
        fc.assert(property, { seed: SEED, numRuns: 5000 * effort });
        await k.sync().catch((error) => expect(error.code).toBe('INVALID_DATA'));
      });

    if (name === 'cpu')
      test.for(OPS)('$name gives the same bits whatever the thread count', async (op) => {
        using single = await createCpu({ engine: 'native', threads: 1 });
        using several = await createCpu({ engine: 'native', threads: 5 });
        const property = fc.asyncProperty(randomCalls(op, op.dtypes, 150), async ({ build }) => {
          const call = build();
          expect((await bytesOf(single, op, call)).equals(await bytesOf(several, op, call))).toBe(true);
        });
        await fc.assert(property, { seed: SEED, numRuns: 10 * effort });
      });
  });
}
