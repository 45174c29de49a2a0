import { LoglikError, type Backend, type Dtype, type OpName } from '@loglik/core';
import { createCpu } from '@loglik/cpu';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { encode, sizeOf } from '../../conformance/src/host-array.js';
import { invoke, readNumbers } from '../../conformance/src/invoke.js';
import { SUITES } from '../../conformance/src/suites.js';
import { Trial } from '../../conformance/src/trial.js';
import { eachBackend } from './backends.js';
import { untyped } from './helpers.js';
import { randomCalls, type RandomCall } from './random-calls.js';

const SEED = Number(process.env.LOGLIK_SEED ?? 20240);

/** The results of the method that gives the most. */
function compute(k: Backend, { suite, build }: RandomCall): Promise<ArrayLike<number>[]> {
  const reads = k.scope(() => {
    const results = invoke(k, suite.methods.at(-1)!, build(), { operand: (array) => encode(array) });
    return Object.values(results).flatMap((tensor) => (tensor ? [readNumbers(tensor)] : []));
  });
  return Promise.all(reads);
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

eachBackend(({ name, k, create }) => {
  // A software GPU compiles a shader for nearly every new call.
  const numRuns = name === 'webgpu' ? 16 : 1500;
  const supported = randomCalls(40).filter(({ suite, spec }) => k.supports(suite.name, spec.dtype));

  const agreesWithReference = (backend: Backend) =>
    fc.asyncProperty(supported, async ({ suite, build }) => {
      const errors = await new Trial(suite, build()).run(backend, suite.methods);
      expect(errors.filter(Boolean)).toEqual([]);
    });

  test('random shapes, axes and options agree with the reference', () =>
    fc.assert(agreesWithReference(k), { seed: SEED, numRuns }));

  if (name === 'wasm')
    test('and so they do at addresses past 2^31', async () => {
      using crowded = await create();
      using _low = crowded.empty([2 ** 30], 'uint8');
      using _high = crowded.empty([2 ** 30], 'uint8');
      await fc.assert(agreesWithReference(crowded), { seed: SEED, numRuns: 400 });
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
    return fc.assert(property, { seed: SEED, numRuns: 300 });
  });

  if (name !== 'webgpu')
    test('any arguments give a result or a LoglikError, and leak nothing', async () => {
      const methods = [
        ...SUITES.flatMap((suite) => suite.methods.map((method) => method.name as OpName)),
        'empty',
        'wrap',
      ];
      const keys = fc.constantFrom(
        'axis',
        'weight',
        'reduction',
        'normalizer',
        'out',
        'info',
        'gamma',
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
      fc.assert(property, { seed: SEED, numRuns: 20_000 });
      await k.sync().catch((error) => expect(error.code).toBe('INVALID_DATA'));
    });

  if (name === 'cpu')
    test('the same bits whatever the thread count', async () => {
      using single = await createCpu({ engine: 'native', threads: 1 });
      using several = await createCpu({ engine: 'native', threads: 5 });
      const property = fc.asyncProperty(randomCalls(150), async (call) => {
        const [first, second] = await Promise.all([compute(single, call), compute(several, call)]);
        const bytes = (results: ArrayLike<number>[]) =>
          Buffer.concat(results.map((values) => Buffer.from(untyped(values).buffer)));
        expect(bytes(first).equals(bytes(second))).toBe(true);
      });
      await fc.assert(property, { seed: SEED, numRuns: 200 });
    });

  if (name !== 'cpu')
    test("random calls in float32 agree with the default CPU engine's", async () => {
      using cpu = await createCpu();
      const property = fc.asyncProperty(
        supported.filter(({ spec }) => spec.dtype === 'float32'),
        async (call) => {
          const [own, other] = await Promise.all([compute(k, call), compute(cpu, call)]);
          other.forEach((wanted, result) => {
            const values = Array.from(wanted);
            const largest = values.reduce((most, value) => Math.max(most, Math.abs(value) || 0), 0);
            const differs = (value: number, i: number) =>
              !Object.is(value, own[result]![i]) &&
              !(Math.abs(value - own[result]![i]!) <= 1e-4 * largest + 1e-6);
            expect(values.findIndex(differs)).toBe(-1);
          });
        },
      );
      await fc.assert(property, { seed: SEED, numRuns: Math.min(numRuns / 2, 200) | 0 });
    });
});
