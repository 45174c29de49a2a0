// Trains on the digits with the rows split unevenly over worker threads, and with class weights.
// An average of the workers' means would be wrong. With the whole batch's weight as each worker's `normalizer`,
// their losses and gradients simply add up to those of the single batch.
import { once } from 'node:events';
import { Worker, isMainThread, parentPort, workerData } from 'node:worker_threads';
import { createCpu } from '@loglik/cpu';
import { CLASSES, type Digits, scoreTest, test, train } from './support/digits.js';
import { logitsOf, weightGradient, zeroWeights } from './support/linear-model.js';

interface Share {
  loss: number;
  gradient: Float64Array;
}

const CLASS_WEIGHTS = Array.from({ length: CLASSES }, (_, digit) => 1 + digit / 4);
const SHARDS = [
  [0, 100],
  [100, 600],
  [600, 1437],
];

const k = await createCpu({ threads: 1 });

async function shareOf(
  { features, labels }: Digits,
  weights: Float64Array,
  normalizer?: number,
): Promise<Share> {
  using step = k.crossEntropyWithGrad(logitsOf(weights, features), labels, {
    weight: CLASS_WEIGHTS,
    normalizer,
  });
  return { loss: await step.loss.item(), gradient: weightGradient(await step.grad.read(), features) };
}

function serve(shard: Digits): void {
  parentPort!.on('message', async ({ weights, normalizer }) => {
    parentPort!.postMessage(await shareOf(shard, weights, normalizer));
  });
}

async function coordinate(): Promise<void> {
  const workers = SHARDS.map(([from, to]) => {
    const shard: Digits = { features: train.features.slice(from, to), labels: train.labels.slice(from, to) };
    return new Worker(new URL(import.meta.url), { workerData: shard });
  });
  const normalizer = train.labels.reduce((sum, label) => sum + CLASS_WEIGHTS[label]!, 0);
  const weights = zeroWeights();

  async function gather(): Promise<Share> {
    for (const worker of workers) worker.postMessage({ weights, normalizer });
    const shares = await Promise.all(
      workers.map(async (worker) => (await once(worker, 'message'))[0] as Share),
    );
    return shares.reduce((a, b) => ({
      loss: a.loss + b.loss,
      gradient: a.gradient.map((slope, i) => slope + b.gradient[i]!),
    }));
  }

  for (let step = 0; step < 100; step++)
    (await gather()).gradient.forEach((slope, i) => (weights[i]! -= slope));

  const summed = await gather();
  const single = await shareOf(train, weights);
  const difference = Math.max(...summed.gradient.map((slope, i) => Math.abs(slope - single.gradient[i]!)));
  console.log(`loss summed over the workers: ${summed.loss.toFixed(12)}`);
  console.log(`loss of the single batch: ${single.loss.toFixed(12)}`);
  console.log(`largest difference between their gradients: ${difference.toExponential(1)}`);
  console.log(scoreTest(logitsOf(weights, test.features).data));

  await Promise.all(workers.map((worker) => worker.terminate()));
  k.dispose();
}

if (isMainThread) await coordinate();
else serve(workerData);
