// Fits a Gaussian process's length scale and noise to the diabetes data, by marginal likelihood.
// loglik gives the gradient with respect to the covariance matrix; the chain rule from there is two sums.
import { backendFromArguments } from './support/backend.js';
import { train } from './support/diabetes.js';
import { dot, squaredDistance } from './support/vectors.js';

const k = await backendFromArguments();
const n = train.responses.length;
const priorMean = train.responses.map(() => 0);
const distances = train.features.flatMap((a) => train.features.map((b) => squaredDistance(a, b)));
const FloatArray = k.supports('cholesky', 'float64') ? Float64Array : Float32Array;

/** The negative log marginal likelihood, and its slopes along the logarithms of the two parameters. */
async function evaluate(lengthScale: number, noise: number): Promise<{ loss: number; slopes: number[] }> {
  const scaled = distances.map((distance) => distance / lengthScale ** 2);
  const kernel = new FloatArray(scaled.map((distance) => Math.exp(-distance / 2)));

  using step = k.multivariateGaussianNllLossWithGrad(
    priorMean,
    train.responses,
    { data: kernel, shape: [n, n] },
    { jitter: noise, full: true },
  );
  const gradCovariance = await step.gradCovariance.read();

  const alongLengthScale = dot(
    gradCovariance,
    scaled.map((distance, i) => distance * kernel[i]!),
  );
  const alongNoise = noise * priorMean.reduce((trace, _, i) => trace + gradCovariance[i * n + i]!, 0);
  return { loss: await step.loss.item(), slopes: [alongLengthScale, alongNoise] };
}

// Each parameter moves against its slope, by a stride that grows until the slope changes sign.
const lengthScale = { value: 1, stride: 0.3, slope: 0 };
const noise = { value: 1, stride: 0.3, slope: 0 };
for (let step = 0; step < 50; step++) {
  const { loss, slopes } = await evaluate(lengthScale.value, noise.value);
  if (step % 10 === 0) console.log(`step ${step}: ${loss.toFixed(4)}`);
  [lengthScale, noise].forEach((parameter, i) => {
    parameter.stride *= slopes[i]! * parameter.slope < 0 ? 0.5 : 1.1;
    parameter.slope = slopes[i]!;
    parameter.value *= Math.exp(-Math.sign(parameter.slope) * parameter.stride);
  });
}

console.log(`length scale: ${lengthScale.value.toFixed(4)}`);
console.log(`noise variance: ${noise.value.toFixed(4)}`);
console.log(
  `negative log marginal likelihood: ${(await evaluate(lengthScale.value, noise.value)).loss.toFixed(4)}`,
);
k.dispose();
