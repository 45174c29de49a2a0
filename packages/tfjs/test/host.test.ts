import { createCpu } from '@loglik/cpu';
import { type TfjsOps, createTfjsOps } from '@loglik/tfjs';
import '@tensorflow/tfjs-backend-cpu';
import '@tensorflow/tfjs-backend-wasm';
import * as tf from '@tensorflow/tfjs-core';
import { layers, loadLayersModel, sequential } from '@tensorflow/tfjs-layers';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { adapterSuite } from './adapter-suite.js';

describe.each(['cpu', 'wasm'])("tfjs's %s backend", (name) => {
  let ops: TfjsOps;
  beforeAll(async () => {
    expect(await tf.setBackend(name)).toBe(true);
    ops = await createTfjsOps(createCpu);
  });
  afterAll(() => ops.backend.dispose());

  adapterSuite(() => ops);

  it.for(['crossEntropy', 'focalLoss', 'binaryCrossEntropy'])(
    '%s follows classWeight in model.fit, and after saving',
    async (loss) => {
      const [x, y] = [
        tf.ones([2, 1]),
        tf.tensor([
          [1, 0],
          [0, 1],
        ]),
      ];
      const lead = (model) =>
        model
          .predict(x)
          .dataSync()
          .slice(0, 2)
          .reduce((first, second) => first - second);
      async function fit(model, classWeight) {
        model.compile({
          optimizer: tf.train.adam(0.1),
          loss: ops.losses[loss](loss === 'focalLoss' ? { alpha: 0.5, gamma: 0 } : {}),
        });
        await model.fit(x, y, { epochs: 150, classWeight, verbose: 0, yieldEvery: 'never' });
        return lead(model);
      }
      // With two equal rows, the odds come to the weights' ratio. Sigmoid losses give each logit those odds.
      const logOdds = (loss === 'crossEntropy' ? 1 : 2) * Math.log(3);
      const model = sequential({
        layers: [layers.dense({ inputShape: [1], units: 2, kernelInitializer: 'zeros' })],
      });
      expect(await fit(model, [3, 1])).toBeCloseTo(logOdds, 2);

      let saved;
      await model.save(tf.io.withSaveHandler(async (artifacts) => (saved = artifacts)));
      const loaded = await loadLayersModel(tf.io.fromMemory(saved));
      expect(lead(loaded)).toBe(lead(model));
      expect(await fit(loaded, [1, 3])).toBeCloseTo(-logOdds, 2);
    },
  );

  it('says to call the maker of a loss, and takes no reduction there', () => {
    expect(() => ops.losses.crossEntropy(tf.zeros([1]))).toThrow('losses.crossEntropy()');
    expect(() => ops.losses.crossEntropy({ reduction: 'sum' })).toThrow('model.fit takes the mean');
  });

  it('says to pass the factory, not a backend', () =>
    expect(createTfjsOps(ops.backend as never)).rejects.toThrow('without calling it'));
});
