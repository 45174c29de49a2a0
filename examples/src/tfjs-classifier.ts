// Trains a TensorFlow.js classifier on the digits twice: with loglik's focal loss, and with one composed in tfjs.
import { createCpu } from '@loglik/cpu';
import { createTfjsOps } from '@loglik/tfjs';
import '@tensorflow/tfjs-backend-wasm';
import * as tf from '@tensorflow/tfjs-core';
import { initializers, layers, sequential } from '@tensorflow/tfjs-layers';
import { CLASSES, FEATURES, scoreTest, test, train } from './support/digits.js';

type Loss = (targets: tf.Tensor, logits: tf.Tensor) => tf.Tensor;

await tf.setBackend('wasm');
const loglik = await createTfjsOps(createCpu);

const features = tf.tensor(train.features);
// With a custom loss, `fit` wants targets of the output's shape.
const oneHotLabels = tf.cast(tf.oneHot(train.labels, CLASSES), 'float32');

async function fit(name: string, loss: Loss): Promise<void> {
  const kernelInitializer = initializers.glorotUniform({ seed: 1 });
  const model = sequential({
    layers: [
      layers.dense({ inputShape: [FEATURES], units: 32, activation: 'tanh', kernelInitializer }),
      layers.dense({ units: CLASSES, kernelInitializer }),
    ],
  });
  model.compile({ optimizer: tf.train.adam(0.02), loss });

  // One step an epoch. The first few are not timed, while the code warms up.
  const options = {
    batchSize: train.labels.length,
    shuffle: false,
    verbose: 0,
    yieldEvery: 'never',
  } as const;
  await model.fit(features, oneHotLabels, { ...options, epochs: 20 });
  const start = performance.now();
  const { history } = await model.fit(features, oneHotLabels, { ...options, epochs: 100 });
  const stepTime = (performance.now() - start) / 100;

  const logits = tf.tidy(() => (model.predict(tf.tensor(test.features)) as tf.Tensor).dataSync<'float32'>());
  console.log(`${name}\n  training loss: ${Number(history.loss!.at(-1)).toFixed(6)}\n  ${scoreTest(logits)}`);
  console.log(`  step time: ${stepTime.toFixed(2)} ms`);
  model.dispose();
}

await fit('loglik', loglik.losses.focalLoss());

await fit('composed in tfjs', (targets, logits) => {
  const wrongness = tf.mul(logits, tf.sub(1, tf.mul(targets, 2)));
  const weights = tf.mul(tf.sub(0.75, tf.mul(targets, 0.5)), tf.square(tf.sigmoid(wrongness)));
  return tf.mean(tf.mul(weights, tf.softplus(wrongness)), 1);
});

loglik.backend.dispose();
