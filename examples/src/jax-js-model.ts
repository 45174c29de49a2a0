// Trains a jax-js network on the digits. jax-js has no custom gradients, so the step is split at the loss:
// `vjp` runs the model, loglik gives the loss and its gradient, and the pullback takes that to the weights.
import { type Array as JaxArray, init, jit, numpy as np, random, tree, vjp } from '@jax-js/jax';
import { createCpu } from '@loglik/cpu';
import { CLASSES, FEATURES, scoreTest, test, train } from './support/digits.js';

type Weights = { hidden: JaxArray; output: JaxArray };

const HIDDEN = 32;
const LEARNING_RATE = 0.5;

// jax-js tests its inputs against this class, which Node has only from version 24.
if (!('Float16Array' in globalThis)) Object.assign(globalThis, { Float16Array: class {} });
await init('wasm');
const k = await createCpu();

// An operation of jax-js consumes its arguments: `.ref` keeps one for a later use.
const model = jit(({ hidden, output }: Weights, x: JaxArray) =>
  np.matmul(np.tanh(np.matmul(x, hidden)), output),
);
const features = np.array(train.features);
let weights: Weights = {
  hidden: random.normal(random.key(1), [FEATURES, HIDDEN]).mul(0.1),
  output: random.normal(random.key(2), [HIDDEN, CLASSES]).mul(0.1),
};

for (let step = 0; step <= 150; step++) {
  const [logits, pullback] = vjp((w: Weights) => model(w, features.ref), [tree.ref(weights)]);
  const { shape } = logits;

  using result = k.crossEntropyWithGrad({ data: await logits.data(), shape }, train.labels);
  if (step % 50 === 0) console.log(`loss: ${(await result.loss.item()).toFixed(4)} at step ${step}`);

  const [slopes] = pullback(np.array((await result.grad.read()) as Float32Array<ArrayBuffer>, { shape }));
  pullback.dispose();
  weights = {
    hidden: weights.hidden.sub(slopes.hidden.mul(LEARNING_RATE)),
    output: weights.output.sub(slopes.output.mul(LEARNING_RATE)),
  };
}

console.log(scoreTest((await model(weights, np.array(test.features)).data()) as Float32Array));
k.dispose();
