import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { answersFile, deserialize } from '../fixtures/serialize.js';
import { Expectation } from '../src/expectation.js';
import { floats, fromValues, integers, type HostArray } from '../src/host-array.js';
import { OPS } from '../src/ops/index.js';
import { isComplex, isInteger } from '../src/precision.js';
import { addMatrix, batchSize, readTriangle } from '../src/reference/matrix-batch.js';
import type { Estimate } from '../src/reference/outcome.js';
import { arrayAt, type TestCall } from '../src/test-call.js';
import { isLoss, namedArray } from '../src/tested-op.js';
import { smallCalls } from './small-calls.js';

const resultsOf = (name: string, call: TestCall) =>
  OPS.find((op) => op.name === name)!.reference(call).results;

test.for(OPS)('the reference of $name agrees with PyTorch', ({ name, reference }) => {
  const samples = readFileSync(answersFile(name), 'utf8')
    .trim()
    .split('\n')
    .map(deserialize<{ call: TestCall; results: Record<string, number[]> }>);
  expect(samples.length).toBeGreaterThanOrEqual(5);
  for (const { call, results } of samples) {
    for (const [key, values] of Object.entries(results)) {
      // PyTorch's symmetry holds only up to rounding, and its losses have no relative accuracy in the tails.
      const exact = reference(call).results[key]!;
      const slack = isInteger(exact.dtype) ? 0 : 1e-3;
      const estimate = { ...exact, scale: exact.scale.map((scale) => scale + slack), hermitian: false };
      expect(new Expectation(estimate).judge({ ...estimate, values }), key).toBeUndefined();
    }
  }
});

describe('where a plain formula fails, the reference takes the right value and refuses the plain one', () => {
  const doubles = (shape: number[], values: number[]): HostArray => fromValues(shape, 'float64', values);
  const certain = { operands: [floats([1, 2], [40, 0]), integers([1], [0])], options: {} };
  const infinite: TestCall = {
    operands: [floats([4], [-Infinity, Infinity, -Infinity, Infinity]), floats([4], [0, 0, 1, 1])],
    options: { alpha: null, reduction: 'none' },
  };
  const vast = { operands: [floats([], [1e19]), floats([], [0]), floats([], [9e37])], options: {} };
  const tiny = { operands: [doubles([], [0]), doubles([], [0]), doubles([], [1e-310])], options: { eps: 0 } };
  const logits = (...values: number[]): TestCall => ({ operands: [floats([2], values)], options: {} });

  test.for<[op: string, result: string, TestCall, right: number[], plain: number[]]>([
    ['logSoftmax', 'result', logits(20, 0), [-2.0611536e-9, -20], [0, -20]],
    ['logSumExp', 'result', logits(0, -40), [4.2483543e-18], [0]],
    ['crossEntropy', 'loss', certain, [4.2483543e-18], [0]],
    ['crossEntropy', 'grad', certain, [-4.2483543e-18, 4.2483543e-18], [0, 4.2483543e-18]],
    ['focalLoss', 'grad', infinite, [0, 1, -1, 0], [0, NaN, NaN, 0]],
    ['gaussianNllLoss', 'loss', vast, [44.251992], [43.696436]],
    ['gaussianNllLoss', 'grad', vast, [1.1111111e-19], [0]],
    ['gaussianNllLoss', 'loss', tiny, [-356.9006894140771], [NaN]],
  ])('%s: %s', ([name, result, call, right, plain]) => {
    const estimate = resultsOf(name, call)[result]!;
    const { judge } = new Expectation(estimate);
    expect(judge({ ...estimate, values: right })).toBeUndefined();
    expect(judge({ ...estimate, values: plain })).toBeDefined();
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

/** Checks the gradient by one of the forward's operands. */
type GradientCheck = (operands: HostArray[], place: number, grad: ArrayLike<number>) => void;

/** For each backward that is an op of its own: from its call to the forward's operands and their gradients. */
const BACKWARDS: Record<
  string,
  (call: TestCall, results: Record<string, Estimate | null>, check: GradientCheck) => void
> = {
  logSoftmaxBackward(call, _, check) {
    const input = arrayAt(call, 1);
    const output = resultsOf('logSoftmax', { ...call, operands: [input] }).result!;
    const { result } = resultsOf('logSoftmaxBackward', { ...call, operands: [arrayAt(call, 0), output] });
    check([input], 0, result!.data);
  },
  choleskyBackward(call, { result }, check) {
    const factors = arrayAt(call, 1);
    const matrices = { ...factors, data: factors.data.map((value) => (Number.isNaN(value) ? NaN : 0)) };
    for (let b = 0; b < batchSize(factors); b++) {
      const factor = readTriangle(factors, b, call.options.upper);
      addMatrix(matrices, b, factor.times(factor.adjoint()));
    }
    check([matrices], 0, perStoredEntry(result!));
  },
  choleskyInverseBackward: (call, { result }, check) => check([arrayAt(call, 1)], 0, result!.data),
  choleskySolveBackward(call, { grad, gradFactor }, check) {
    const operands = [arrayAt(call, 1), arrayAt(call, 2)];
    check(operands, 0, grad!.data);
    check(operands, 1, gradFactor!.data);
  },
};

describe("the reference's gradients agree with finite differences", () => {
  test.for(OPS.filter(isLoss))('$name', (loss) => {
    const backward = loss.methods.find(({ gradOutput }) => gradOutput === 'operand')!;
    const operandNames = Object.keys(loss.smallest);
    for (const { title, call } of smallCalls(loss)) {
      const { results } = loss.reference(call);
      const objective = () => {
        const { shape, dtype, data } = loss.reference(call).results.loss!;
        const upstream = typeof call.gradOutput === 'object' ? call.gradOutput.data : [call.gradOutput ?? 1];
        return inner(data, fromValues(shape, dtype, upstream).data);
      };
      for (const name of backward.results) {
        const gradient = results[name];
        // Below eps the contract keeps a gradient where the loss is flat.
        if (!gradient || (name === 'gradVariance' && call.options.eps)) continue;
        const of =
          name === 'grad' ? operandNames[0]! : name.replace(/^grad(.)/, (_, first) => first.toLowerCase());
        const variable = namedArray(loss, call, of);
        // A kernel and a plain noise hold no array to vary. PyTorch's autograd checks their gradients.
        if (['gradKernel', 'gradNoise'].includes(name) && !variable) continue;
        const slopes = gradient.hermitian ? perStoredEntry(gradient) : gradient.data;
        expectGradient(variable!, slopes, objective, `${name} of ${title}`);
      }
    }
  });

  test.for(OPS.filter(({ name }) => name.endsWith('Backward')))('$name', (backward) => {
    const forward = backward.name.replace(/Backward$/, '');
    const calls = smallCalls(backward);
    expect(calls.length).toBeGreaterThanOrEqual(5);
    for (const { title, call } of calls) {
      BACKWARDS[backward.name]!(call, backward.reference(call).results, (operands, place, grad) => {
        const objective = () =>
          inner(arrayAt(call, 0).data, resultsOf(forward, { ...call, operands }).result!.data);
        expectGradient(operands[place]!, grad, objective, title);
      });
    }
  });
});
