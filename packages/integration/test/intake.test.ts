import { createCpu } from '@loglik/cpu';
import { expect, test } from 'vitest';
import { eachBackend } from './backends.js';
import { expectRefusal, untyped } from './helpers.js';

const LOGITS = [
  [2, 0],
  [2, 0],
];
const CERTAIN = Math.log1p(Math.exp(-2));

eachBackend(({ k }) => {
  const anyK = untyped(k);

  test('reads options from the getters of a class, and refuses a misspelt one', async () => {
    class Settings {
      get weight() {
        return [1, 9];
      }
      get label() {
        return 'no option';
      }
    }
    class Python {
      get ignore_index() {
        return 0;
      }
    }
    expect(await k.crossEntropy(LOGITS, [0, 1], new Settings()).item()).toBeCloseTo(CERTAIN + 1.8, 5);
    expectRefusal(
      () => anyK.crossEntropy(LOGITS, [0, 1], new Python()),
      'INVALID_ARGUMENT',
      'use ignoreIndex',
    );
  });

  test.for([
    ['a tensor', () => k.tensor([1, 9]), '{ weight: … }'],
    ['a typed array', () => Float32Array.of(), '{ weight: … }'],
    ['a Map', () => new Map([['weight', [1, 9]]]), 'Object.fromEntries'],
    ['a promise', () => Promise.resolve({}), 'await'],
  ] as const)('refuses %s as options, with the remedy', ([found, make, remedy]) => {
    expectRefusal(() => anyK.crossEntropy(LOGITS, [0, 1], make()), 'INVALID_ARGUMENT', found, remedy);
  });

  test('takes a bigint as a label and as ignoreIndex', async () => {
    expect(await k.crossEntropy([2, 0], 0n).item()).toBeCloseTo(CERTAIN, 5);
    expect(await k.crossEntropy(LOGITS, [0, 1], { ignoreIndex: 1n }).item()).toBeCloseTo(CERTAIN, 5);
    expectRefusal(() => k.nllLoss([0], 0, { ignoreIndex: 2n ** 60n }), 'INVALID_ARGUMENT', 'ignoreIndex');
  });

  test('names the remedy for what is mistaken for an operand', () => {
    const onGpu = {
      dims: [2],
      location: 'gpu-buffer',
      get data() {
        throw new Error('The data is not on CPU.');
      },
    };
    const mistakes = [
      [k.tensor([1]).read(), 'await it first'],
      [new ArrayBuffer(8), 'new Float32Array(buffer)'],
      [new Proxy(k.tensor([1]), {}), 'inside a Proxy'],
      [onGpu, 'getData()'],
      [{ shape: [2], data: async () => [1, 2] }, 'await tensor.data()'],
    ] as const;
    for (const [operand, remedy] of mistakes)
      expectRefusal(() => anyK.logSoftmax(operand), 'INVALID_ARGUMENT', 'input', remedy);
  });

  test('advises jitter only where it can help', async () => {
    const messageOf = async (corner: number) => {
      const attempt = async () =>
        k
          .cholesky([
            [4, 0],
            [1, corner],
          ])
          .read();
      const error = await attempt().catch((thrown) => thrown);
      expect(error).toMatchObject({ code: 'INVALID_DATA', index: 0 });
      return error.message;
    };
    expect(await messageOf(0)).toMatch(/pivot 2 .* add jitter/);
    for (const corner of [NaN, Infinity]) {
      expect(await messageOf(corner)).toMatch(/pivot 2 .* NaN or an infinity/);
      expect(await messageOf(corner)).not.toContain('jitter');
    }
  });

  test('leaves no unhandled rejection when scope is given a promise', async () => {
    expectRefusal(() => k.scope(() => Promise.reject(new Error('late'))), 'INVALID_ARGUMENT', 'synchronous');
    // Vitest fails a run that has an unhandled rejection.
    await new Promise((resolve) => setTimeout(resolve));
  });

  test('refuses more nested rows than the limit, in both directions', async () => {
    using deep = k.empty([2 ** 24, 1, 1, 1, 1, 1, 1, 1], 'uint8');
    await expect(deep.toArray()).rejects.toMatchObject({
      code: 'UNSUPPORTED',
      message: expect.stringContaining('limit'),
    });
    const rows = Array(1e5).fill(Array(1e5).fill([]));
    expectRefusal(() => k.tensor(rows), 'UNSUPPORTED', 'limit of 25000000');
  });

  test.for([3, 100])('reads all but the last position of strided logits with %i classes', async (classes) => {
    const data = Float32Array.from({ length: 50 * 8 * classes }, (_, i) => i);
    const slice = { data, shape: [50, 7, classes], strides: [8 * classes, classes, 1], offset: 0 };
    const expected = data.filter((i) => Math.floor(i / classes) % 8 < 7);
    // The second call reuses the first one's staging memory.
    const [first, other] = [k.tensor(slice), k.tensor({ ...slice, offset: classes })];
    expect(await first.read()).toEqual(expected);
    expect(await other.read()).toEqual(expected.map((i) => i + classes));
  });

  test.for(['float16', 'bfloat16'] as const)(
    'widens every %s alike, few or many at a time',
    async (dtype) => {
      const bits = Uint16Array.from({ length: 2 ** 16 }, (_, i) => i);
      const widened = (data: Uint16Array) =>
        k.tensor({ data, shape: [data.length], dtype }, { dtype: 'float32' }).read();
      const parts = await Promise.all(
        Array.from({ length: 32 }, (_, i) => widened(bits.slice(2048 * i, 2048 * (i + 1)))),
      );
      expect([...(await widened(bits))]).toEqual(parts.flatMap((part) => [...part]));
    },
  );
});

test('wrap on WebAssembly names the cause and the remedy', async () => {
  using k = await createCpu({ engine: 'wasm' });
  expectRefusal(() => k.wrap({ data: Float32Array.of(1) }), 'UNSUPPORTED', 'wasm', 'copy with tensor()');
});
