// Fits a Gaussian process's length scale and noise to the diabetes data, by marginal likelihood.
import { backendFromArguments } from './support/backend.js';
import { train } from './support/diabetes.js';

const k = await backendFromArguments();
const [values, points] = [k.tensor(train.responses), k.tensor(train.features)];

/** The negative log marginal likelihood, and its slopes along the two parameters. */
async function evaluate(lengthscale: number, noise: number): Promise<{ loss: number; slopes: number[] }> {
  using step = k.gaussianProcessLossWithGrad(
    values,
    points,
    { type: 'rbf', lengthscale },
    { noise, full: true },
  );
  const [, byLengthscale] = await step.gradKernel.read();
  return { loss: await step.loss.item(), slopes: [byLengthscale!, await step.gradNoise.item()] };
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
