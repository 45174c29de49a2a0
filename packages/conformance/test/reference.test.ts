import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { deserialize } from '../fixtures/serialize.js';
import { arrayAt, type Call } from '../src/call.js';
import { Expectation } from '../src/expectation.js';
import { fromValues, type HostArray } from '../src/host-array.js';
import { isComplex } from '../src/precision.js';
import { addMatrix, batchSize, readTriangle } from '../src/reference/matrix-batch.js';
import { SUITES, suiteNamed } from '../src/suites.js';
import { smallCalls } from './small-calls.js';

describe('the reference agrees with PyTorch', () => {
  const fixtures = readFileSync(new URL('../fixtures/pytorch.jsonl', import.meta.url), 'utf8')
    .trim()
    .split('\n')
    .map(deserialize<{ op: string; call: Call; results: Record<string, number[]> }>);

  test.for(SUITES.filter(({ name }) => name !== 'tensor'))('$name', ({ name, reference }) => {
    const samples = fixtures.filter(({ op }) => op === name);
    expect(samples.length).toBeGreaterThanOrEqual(5);
    for (const { call, results } of samples) {
      for (const [key, values] of Object.entries(results)) {
        // PyTorch's symmetry holds only up to rounding, and its focal loss has no relative accuracy in the tails.
        const own = reference(call).results[key]!;
        const estimate = { ...own, scale: own.scale.map((scale) => scale + 1e-3), hermitian: false };
        expect(new Expectation(estimate).judge({ ...estimate, values }), key).toBeUndefined();
      }
    }
  });
});

const STEP = 1e-6;

/** The real inner product, in which PyTorch's complex gradients are gradients. NaN marks an unused triangle. */
function inner(a: ArrayLike<number>, b: ArrayLike<number>): number {
  return Array.from(a).reduce((total, value, i) => total + (value * b[i]! || 0), 0);
}

/** Compares `grad` with central differences of `objective` in each value of `operand` that is in use. */
function expectGradient(
  operand: HostArray,
  grad: ArrayLike<number>,
  objective: () => number,
  title: string,
): void {
  operand.data.forEach((value, i) => {
    if (Number.isNaN(value)) return;
    const [above, below] = [STEP, -STEP].map((step) => ((operand.data[i] = value + step), objective()));
    operand.data[i] = value;
    const slope = (above! - below!) / (2 * STEP);
    expect(Math.abs(slope - grad[i]!), `${title} at ${i}`).toBeLessThan(1e-6 * (1 + Math.abs(slope)));
  });
}

/** A stored entry off the diagonal stands for its mirror image too. */
function perStoredEntry({ shape, dtype, data }: HostArray): Float64Array {
  const n = shape.at(-1)!;
  return data.map((value, i) => {
    const entry = Math.floor(i / (isComplex(dtype) ? 2 : 1)) % (n * n);
    return entry % (n + 1) === 0 ? value : 2 * value;
  });
}

describe("the reference's gradients agree with finite differences", () => {
  test.for(SUITES.filter(({ methods }) => methods.length === 3))('$name', (loss) => {
    for (const { title, call } of smallCalls(loss, 12)) {
      const { grad, gradVariance, gradCovariance } = loss.reference(call).results;
      const objective = () => {
        const { shape, dtype, data } = loss.reference(call).results.loss!;
        const upstream = typeof call.gradOutput === 'object' ? call.gradOutput.data : [call.gradOutput ?? 1];
        return inner(data, fromValues(shape, dtype, upstream).data);
      };
      expectGradient(arrayAt(call, 0), grad!.data, objective, title);
      if (gradCovariance) expectGradient(arrayAt(call, 2), perStoredEntry(gradCovariance), objective, title);
      // Below eps the contract keeps a gradient where the loss is flat.
      if (gradVariance && !call.options.eps)
        expectGradient(arrayAt(call, 2), gradVariance.data, objective, title);
    }
  });

  function eachBackward(
    name: string,
    check: (call: Call, along: (operands: HostArray[]) => () => number, title: string) => void,
  ) {
    const calls = smallCalls(suiteNamed(`${name}Backward`), 12);
    expect(calls.length).toBeGreaterThanOrEqual(5);
    for (const { title, call } of calls) {
      const along = (operands: HostArray[]) => () =>
        inner(arrayAt(call, 0).data, suiteNamed(name).reference({ ...call, operands }).results.result!.data);
      check(call, along, title);
    }
  }

  test('logSoftmaxBackward', () =>
    eachBackward('logSoftmax', (call, along, title) => {
      const input = arrayAt(call, 1);
      const output = suiteNamed('logSoftmax').reference({ ...call, operands: [input] }).results.result!;
      const { result } = suiteNamed('logSoftmaxBackward').reference({
        ...call,
        operands: [arrayAt(call, 0), output],
      }).results;
      expectGradient(input, result!.data, along([input]), title);
    }));

  test('choleskyBackward', () =>
    eachBackward('cholesky', (call, along, title) => {
      const { result } = suiteNamed('choleskyBackward').reference(call).results;
      const factors = arrayAt(call, 1);
      const matrices = { ...factors, data: factors.data.map((value) => (Number.isNaN(value) ? NaN : 0)) };
      for (let b = 0; b < batchSize(factors); b++) {
        const factor = readTriangle(factors, b, call.options.upper);
        addMatrix(matrices, b, factor.times(factor.adjoint()));
      }
      expectGradient(matrices, perStoredEntry(result!), along([matrices]), title);
    }));

  test('choleskyInverseBackward', () =>
    eachBackward('choleskyInverse', (call, along, title) => {
      const { result } = suiteNamed('choleskyInverseBackward').reference(call).results;
      expectGradient(arrayAt(call, 1), result!.data, along([arrayAt(call, 1)]), title);
    }));

  test('choleskySolveBackward', () =>
    eachBackward('choleskySolve', (call, along, title) => {
      const { grad, gradFactor } = suiteNamed('choleskySolveBackward').reference(call).results;
      const [rhs, factor] = [arrayAt(call, 1), arrayAt(call, 2)];
      expectGradient(rhs, grad!.data, along([rhs, factor]), title);
      expectGradient(factor, gradFactor!.data, along([rhs, factor]), title);
    }));
});
