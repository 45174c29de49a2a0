// Trains three models on real data, and forecasts two series. The program is the same on every backend: choose one with --backend.
import type { RealDtype, Tensor } from '@loglik/core';
import { fitStructural, type StructuralOptions } from '@loglik/models';
import { backendFromArguments, widestFloat } from './support/backend.js';
import { drawForecast } from './support/chart.js';
import * as diabetes from './support/diabetes.js';
import * as digits from './support/digits.js';
import { logitsOf, weightGradient, zeroWeights } from './support/linear-model.js';
import { co2, nile, type Series } from './support/series.js';
import { dot, rowsOf, squaredDistance } from './support/vectors.js';

const k = await backendFromArguments();
const dtype = widestFloat(k);

async function report(what: string, result: Tensor): Promise<void> {
  console.log(`  ${what}: ${(await result.item()).toFixed(6)}`);
}

/** 200 steps of full-batch gradient descent, of size 1, from zero weights. */
async function trainClassifier(
  lossAndGrad: (logits: Tensor) => { loss: Tensor; grad: Tensor<RealDtype> },
): Promise<void> {
  const { features } = digits.train;
  const weights = zeroWeights();
  const evaluate = () => k.scope(() => lossAndGrad(k.tensor(logitsOf(weights, features), { dtype })));

  for (let step = 0; step < 200; step++) {
    const { loss, grad } = evaluate();
    weightGradient(await grad.read(), features).forEach((slope, i) => (weights[i]! -= slope));
    loss.dispose();
    grad.dispose();
  }
  await report('training loss', evaluate().loss);
  console.log(`  ${digits.scoreTest(logitsOf(weights, digits.test.features).data)}`);
}

async function predictWithGaussianProcess(): Promise<void> {
  const { train, test } = diabetes;
  const noise = 0.5;
  const similarities = (a: number[]) => train.features.map((b) => Math.exp(-squaredDistance(a, b) / 72));

  using kernel = k.tensor(train.features.map(similarities), { dtype });
  using factor = k.cholesky(kernel, { jitter: noise });
  using inverse = k.choleskyInverse(factor);
  const precision = rowsOf(await inverse.read(), train.features.length);

  const means: number[] = [];
  const variances: number[] = [];
  for (const toTrain of test.features.map(similarities)) {
    const weights = precision.map((row) => dot(row, toTrain));
    means.push(dot(weights, train.responses));
    variances.push(1 + noise - dot(weights, toTrain));
  }
  using testLoss = k.gaussianNllLoss(means, test.responses, variances, { full: true });
  await report('mean test loss', testLoss);

  const prior = train.responses.map(() => 0);
  using evidence = k.multivariateGaussianNllLoss(prior, train.responses, kernel, {
    jitter: noise,
    full: true,
  });
  await report('negative log marginal likelihood', evidence);
}

async function forecastTenYears(name: string, series: Series, options?: StructuralOptions): Promise<void> {
  console.log(`\n${series.title}, with fitStructural`);
  const model = await fitStructural(k, series.values, options);
  const ahead = await model.forecast(10 * series.stepsAYear);
  const [mean, lower, upper] = [ahead.mean, ahead.lower, ahead.upper].map((values) =>
    values.at(-1)!.toFixed(1),
  );
  console.log(`  log-likelihood: ${model.logLikelihood.toFixed(3)}`);
  console.log(`  in ten years: ${mean}, from ${lower} to ${upper}`);
  console.log(`  chart: ${drawForecast(name, series, ahead)}`);
  for (const warning of model.warnings) console.log(`  ${warning}`);
}

const labels = k.tensor(digits.train.labels, { dtype: 'int32' });

console.log('\nLinear classifier on handwritten digits, with logSoftmax and nllLoss');
await trainClassifier((logits) => {
  const logProbabilities = k.logSoftmax(logits);
  const { loss, grad } = k.nllLossWithGrad(logProbabilities, labels);
  return { loss, grad: k.logSoftmaxBackward(grad, logProbabilities) };
});

console.log('\nThe same, with focalLoss');
await trainClassifier((logits) => k.focalLossWithGrad(logits, labels, { normalizer: labels.size }));

console.log(
  '\nGaussian process on the diabetes data, with cholesky, choleskyInverse and the Gaussian losses',
);
await predictWithGaussianProcess();

await forecastTenYears('nile', nile);
if (dtype === 'float64') await forecastTenYears('co2', co2, { trend: 'linear', period: 12 });
else
  console.log(
    '\nSKIPPED carbon dioxide: its 13 states lose digits in float32, and take minutes on a software GPU.',
  );

k.dispose();
