// A backend with one op, in plain JavaScript, checked by the conformance suite.
// A backend supplies memory and kernels. Core adds operands, validation, tensors, pooling and errors.
import { runConformance } from '@loglik/conformance';
import type { Backend } from '@loglik/core';
import { type Driver, type LogSoftmaxPlan, createBackend, unsupportedKernels } from '@loglik/core/backend';

/** The plan is already checked, and sees a tensor of any rank as `[outer, classes, inner]`. */
function logSoftmax({ dtype, outer, classes, inner, input, out }: LogSoftmaxPlan<ArrayBuffer>): void {
  const FloatArray = dtype === 'float32' ? Float32Array : Float64Array;
  const [x, y] = [new FloatArray(input), new FloatArray(out)];
  for (let position = 0; position < outer * inner; position++) {
    const first = Math.floor(position / inner) * classes * inner + (position % inner);
    const places = Array.from({ length: classes }, (_, c) => first + c * inner);
    const largest = places.reduce((max, i) => Math.max(max, x[i]!), -Infinity);
    const logSum = Math.log(pairwiseSum(places.map((i) => Math.exp(x[i]! - largest))));
    for (const i of places) y[i] = x[i]! - largest - logSum;
  }
}

/** The contract lets a sum's error grow only with the logarithm of its length. */
function pairwiseSum(terms: number[], from = 0, to = terms.length): number {
  const middle = (from + to) >>> 1;
  return middle === from ? terms[from]! : pairwiseSum(terms, from, middle) + pairwiseSum(terms, middle, to);
}

function createPlain(): Backend {
  const driver: Driver<ArrayBuffer> = {
    name: 'plain',
    info: { device: 'JavaScript', engine: 'loops', maxTensorBytes: 2 ** 30 },
    dtypes: ['float32', 'float64'],
    defaultDtype: 'float64',
    kernels: { ...unsupportedKernels, logSoftmax },
    maxIdleBytes: 2 ** 24,
    allocate: (bytes) => new ArrayBuffer(bytes),
    free() {},
    upload: (memory, bytes) => new Uint8Array(memory).set(bytes),
    read: (memory, bytes, done) => done(memory.slice(0, bytes)),
    async sync() {},
    dispose() {},
  };
  return createBackend(driver);
}

// In a test, this is `expect(report.failures).toEqual([])`.
const report = await runConformance(createPlain);
process.exitCode = report.ok ? 0 : 1;
