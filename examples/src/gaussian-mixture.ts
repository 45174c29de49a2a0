// Fits ten Gaussians with full covariances to the 1,797 digits, by expectation maximisation. All the work that
// grows with the number of pixels is in five ops, and JavaScript only handles one number for each digit and component.
import type { Tensor } from '@loglik/core';
import { backendFromArguments, widestFloat } from './support/backend.js';
import { test, train } from './support/digits.js';

const COMPONENTS = 10;
const PIXELS = 64;
const STEPS = 50;
/** Some pixels are always 0, so the covariances need this on their diagonals. */
const JITTER = 0.01;

interface Mixture {
  weights: number[];
  /** `[COMPONENTS, PIXELS]`. */
  means: Tensor;
  /** The covariances' Cholesky factors, `[COMPONENTS, PIXELS, PIXELS]`. */
  factors: Tensor;
}

const k = await backendFromArguments();
const dtype = widestFloat(k);
const digits = [...train.features, ...test.features].map((row) => row.slice(0, PIXELS));
const count = digits.length;
const x = k.tensor(digits, { dtype });

/** ln (weight · density) of each digit under each component, as `[COMPONENTS, count]`. */
async function logJoint({ weights, means, factors }: Mixture): Promise<Tensor> {
  const [data, logDets] = await Promise.all(
    k.scope(
      () => [k.mahalanobis(x, factors, { mean: means }).read(), k.choleskyLogDet(factors).read()] as const,
    ),
  );
  weights.forEach((weight, c) => {
    const constant = Math.log(weight) - (logDets[c]! + PIXELS * Math.log(2 * Math.PI)) / 2;
    for (let i = c * count; i < (c + 1) * count; i++) data[i] = constant - data[i]! / 2;
  });
  return k.tensor({ data, shape: [COMPONENTS, count] });
}

async function improve(mixture: Mixture): Promise<Mixture> {
  using joint = await logJoint(mixture);
  using responsibilities = k.softmax(joint, { axis: 0 });
  const data = (await responsibilities.read()) as Float32Array | Float64Array;
  // Scaled to sum to 1, a component's responsibilities are the weights of its mean and its covariance.
  const weights = mixture.weights.map((_, c) => {
    const row = data.subarray(c * count, (c + 1) * count);
    let total = 0;
    for (let i = 0; i < count; i++) total += row[i]!;
    for (let i = 0; i < count; i++) row[i]! /= total;
    return total / count;
  });
  return k.scope(() => {
    const weight = k.tensor({ data, shape: [COMPONENTS, count] });
    const means = k.matmul(weight, x);
    return { weights, means, factors: k.cholesky(k.gram(x, { weight, mean: means }), { jitter: JITTER }) };
  });
}

// The first ten digits are 0 to 9.
const identity = Array.from({ length: PIXELS }, (_, i) =>
  Array.from({ length: PIXELS }, (_, j) => Number(i === j)),
);
let mixture: Mixture = {
  weights: Array<number>(COMPONENTS).fill(1 / COMPONENTS),
  means: k.tensor(digits.slice(0, COMPONENTS), { dtype }),
  factors: k.tensor(Array<number[][]>(COMPONENTS).fill(identity), { dtype }),
};

const start = performance.now();
for (let step = 0; step < STEPS; step++) {
  const next = await improve(mixture);
  mixture.means.dispose();
  mixture.factors.dispose();
  mixture = next;
}
const logLikelihoods = [...(await k.logSumExp(await logJoint(mixture), { axis: 0 }).read())];
const elapsed = performance.now() - start;

console.log(
  `log-likelihood of a digit: ${(logLikelihoods.reduce((sum, each) => sum + each) / count).toFixed(8)}`,
);
console.log(`weights: ${mixture.weights.map((weight) => weight.toFixed(4)).join(' ')}`);
console.log(`time for ${STEPS} steps: ${elapsed.toFixed(0)} ms`);
k.dispose();
