import type { Backend, Tensor } from '@loglik/core';
import { createCpu } from '@loglik/cpu';
import { afterAll, afterEach, describe, expect, test } from 'vitest';
import { encode, sameShape, type HostArray } from '../../conformance/src/host-array.js';
import { arraysOf, uploadTo } from '../../conformance/src/invoke.js';
import { FLOAT_DTYPES } from '../../conformance/src/precision.js';
import { faultyCall, isLoss, smallestCall } from '../../conformance/src/tested-op.js';
import { expectRefusal } from './helpers.js';
import { METHODS, takesLabels, type TestedMethod } from './methods.js';

// Core takes arguments and owns tensors for every backend, so one backend stands for all.
const [k, other] = await Promise.all([createCpu(), createCpu()]);
afterAll(() => [k, other].forEach((backend) => backend.dispose()));
afterEach(() => expect(k.memory()).toMatchObject({ tensors: 0, usedBytes: 0 }));

function detached(): Float32Array {
  const data = new Float32Array(2);
  structuredClone(data.buffer, { transfer: [data.buffer] });
  return data;
}

function disposed(): Tensor {
  using tensor = k.tensor([1]);
  return tensor;
}

/** As onnxruntime has it. */
const ON_A_GPU = {
  dims: [2],
  location: 'gpu-buffer',
  get data(): never {
    throw new Error('The data is not on CPU.');
  },
};

/** Things that are no operand, with what the message must say. */
const NOT_OPERANDS: [make: () => unknown, ...words: string[]][] = [
  [() => undefined, 'undefined'],
  [() => 'abc', '"abc"'],
  [() => Promise.resolve([1, 2]), 'await'],
  [() => new ArrayBuffer(8), 'Float32Array'],
  [() => new Proxy(k.tensor([1]), {}), 'Proxy'],
  [() => ON_A_GPU, 'GPU', 'getData()'],
  [() => other.tensor([1]), 'another backend', 'read()'],
  [() => [[1, 2], [3]], 'ragged'],
  [detached, 'detached'],
];

const NOT_OPTIONS: [make: () => unknown, ...words: string[]][] = [
  [() => k.tensor([1, 9]), 'by name'],
  [() => [1, 9], 'by name'],
  [() => Float32Array.of(1, 9), 'by name'],
  [() => new Map([['out', null]]), 'Object.fromEntries'],
  [() => Promise.resolve({}), 'await'],
  [() => 'sum', '"sum"'],
  [() => ({ noSuchOption: 1 }), 'noSuchOption', 'unknown'],
];

const valuesOf = (results: Record<string, Tensor>) =>
  Object.values(results).map((tensor) => tensor.readSync());

function outputsFor(backend: Backend, method: TestedMethod): Record<string, Tensor> {
  const results = Object.entries(method.results(backend));
  return Object.fromEntries(results.map(([name, { shape, dtype }]) => [name, backend.empty(shape, dtype)]));
}

describe.each(METHODS)('$name', (method) => {
  const { op, name } = method;
  const scoped = (title: string, body: () => void): void => test(title, () => k.scope(body));
  const refuses = (changes: Parameters<typeof method.call>[1], ...words: string[]): void =>
    expectRefusal(() => method.call(k, changes), 'INVALID_ARGUMENT', `${name}: `, ...words);

  scoped('refuses what is no operand, by name and with the remedy', () => {
    for (const operand of method.operandNames) {
      for (const [make, ...words] of NOT_OPERANDS)
        refuses({ operands: { [operand]: make() } }, operand, ...words);
      expectRefusal(() => method.call(k, { operands: { [operand]: disposed() } }), 'DISPOSED', name, operand);
    }
  });

  if (op.smallestOptions)
    scoped('refuses what is no operand in an option that takes one, and takes null', () => {
      for (const option of Object.keys(op.smallestOptions!)) {
        for (const [make, ...words] of NOT_OPERANDS.slice(1))
          refuses({ options: { [option]: make() } }, option, ...words);
        const [absent, none] = [undefined, null].map((value) =>
          Object.values(method.results(k, { options: { [option]: value } }))[0]!.readSync(),
        );
        expect(none).toEqual(absent);
      }
    });

  scoped('refuses what is no set of options', () => {
    for (const [make, ...words] of NOT_OPTIONS) refuses({ options: make() }, 'options', ...words);
  });

  scoped('takes the dtypes that it says it supports, and no others', () => {
    expect(FLOAT_DTYPES.filter((dtype) => k.supports(name, dtype))).toEqual(op.dtypes);
    for (const dtype of [...FLOAT_DTYPES, 'int32'] as const) {
      const call = smallestCall(op, dtype);
      if (op.dtypes.includes(dtype)) method.call(k, { call });
      else refuses({ call }, dtype);
    }
  });

  scoped('takes null for out, and for each of its parts', () => {
    const nulls = Object.fromEntries(method.method.results.map((result) => [result, null]));
    for (const out of [undefined, null, method.outOption(nulls)])
      expect(valuesOf(method.results(k, { options: { out } }))).toEqual(valuesOf(method.results(k)));
  });

  scoped("reads the getters of a class's options", () => {
    const out = outputsFor(k, method);
    class Options {
      get out() {
        return method.outOption(out);
      }
    }
    for (const [result, tensor] of Object.entries(
      method.results(k, { options: Object.assign(new Options(), method.options) }),
    ))
      expect(tensor).toBe(out[result]);
  });

  test('makes its results and nothing else, and disposes them together', () => {
    const returned = method.call(k);
    expect(k.memory().tensors).toBe(method.method.results.length);
    returned.dispose();
  });

  scoped('writes into out, which no scope or result disposes', () => {
    const out = outputsFor(k, method);
    const options = { out: method.outOption(out) };
    k.scope(() => void method.call(k, { options }));
    if (method.method.results.length > 1) method.call(k, { options }).dispose();
    expect(valuesOf(out)).toEqual(valuesOf(method.results(k)));
  });

  scoped('refuses an out that does not fit, and makes no tensor', () => {
    for (const [result, { shape, dtype }] of Object.entries(method.results(k))) {
      const misfits = [k.empty([...shape, 3], dtype), k.empty(shape, 'uint8'), other.empty(shape, dtype)];
      const { tensors } = k.memory();
      for (const misfit of misfits)
        refuses({ options: { out: method.outOption({ [result]: misfit }) } }, 'out');
      expect(k.memory().tensors).toBe(tensors);
    }
  });

  scoped('refuses an out that is an operand, but for a gradient that may replace the input', () => {
    const call = smallestCall(op);
    if (isLoss(op)) call.options.reduction = 'none';
    const expected = method.results(k, { call });
    for (const [result, { shape, dtype }] of Object.entries(expected)) {
      for (const array of arraysOf(call).filter(
        (each) => each.dtype === dtype && sameShape(each.shape, shape),
      )) {
        const tensor = uploadTo(k)(array);
        const place = (each: HostArray) => (each === array ? tensor : encode(each));
        const changes = {
          call,
          place,
          options: { out: method.outOption({ [result]: tensor }) },
        };
        if (!(op.worksInPlace && result === 'grad' && array === call.operands[0]))
          refuses(changes, 'overlaps');
        else expect(method.results(k, changes).grad!.readSync()).toEqual(expected.grad!.readSync());
      }
    }
  });

  if (op.badValue)
    test('throws a data error that names the operand, and leaves no tensor behind', () => {
      const { operand, blames = operand } = op.badValue!;
      expectRefusal(() => method.call(k, { call: faultyCall(op) }), 'INVALID_DATA', `${name}: `, blames);
    });

  if (op.takesBooleans)
    scoped('takes booleans as its target', () => {
      const [flags, numbers] = [[[true, false]], [[1, 0]]].map((target) =>
        method.results(k, { operands: { target } }),
      );
      expect(valuesOf(flags!)).toEqual(valuesOf(numbers!));
    });

  if (takesLabels(op) && op.layout !== 'utterances')
    scoped('takes a lone bigint as a label and as ignoreIndex', () => {
      const [big, plain] = [
        [1n, 7n],
        [1, 7],
      ].map(([target, ignoreIndex]) =>
        method.results(k, { operands: { input: [0.5, -1], target }, options: { ignoreIndex } }),
      );
      expect(valuesOf(big!)).toEqual(valuesOf(plain!));
    });
});
