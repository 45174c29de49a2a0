import * as tf from '@tensorflow/tfjs-core';
import { initializers, layers, sequential } from '@tensorflow/tfjs-layers';
import { type TfjsOps } from '@loglik/tfjs';
import { describe, expect, it } from 'vitest';

type Loss = (...inputs: tf.Tensor[]) => tf.Tensor;

const wave = (shape: number[], phase: number, offset = 0) =>
  tf.tensor(
    Array.from({ length: tf.util.sizeFromShape(shape) }, (_, i) => offset + Math.sin(1.7 * i + phase)),
    shape,
  );

async function expectClose(actual: tf.Tensor, expected: tf.Tensor | number[], tolerance: number) {
  if (expected instanceof tf.Tensor) expect(actual.shape).toEqual(expected.shape);
  const wanted = expected instanceof tf.Tensor ? [...(await expected.data())] : expected;
  const got = await actual.data();
  expect(got.length).toBe(wanted.length);
  const scale = Math.max(...wanted.map(Math.abs));
  expect(scale).toBeGreaterThan(0);
  wanted.forEach((value, i) => expect(Math.abs(got[i]! - value)).toBeLessThanOrEqual(tolerance * scale));
}

/** Weighs each element differently, so that a dropped `gradOutput` shows. */
const weighed =
  (f: Loss): Loss =>
  (...inputs) => {
    const result = f(...inputs);
    return tf.sum(tf.mul(result, wave(result.shape, 0.3, 2)));
  };

async function expectSameAsComposed(ours: Loss, composed: Loss, inputs: tf.Tensor[]) {
  await expectClose(ours(...inputs), composed(...inputs), 1e-4);
  const [actual, expected] = [ours, composed].map((f) => tf.grads(weighed(f))(inputs));
  for (const [i, gradient] of actual!.entries()) await expectClose(gradient, expected![i]!, 1e-4);
}

/** For the matrix ops, which tfjs cannot compose. */
async function expectFiniteDifferences(f: Loss, inputs: tf.Tensor[]) {
  const step = 1e-2;
  const gradients = tf.grads(weighed(f))(inputs);
  for (const [i, input] of inputs.entries()) {
    const values = [...(await input.data())];
    const at = async (j: number, shift: number) =>
      (
        await weighed(f)(...inputs.with(i, tf.tensor(values.with(j, values[j]! + shift), input.shape))).data()
      )[0]!;
    const slopes = [];
    for (const j of values.keys()) slopes.push(((await at(j, step)) - (await at(j, -step))) / (2 * step));
    await expectClose(gradients[i]!, slopes, 3e-3);
  }
}

const covarianceOf = (root: tf.Tensor) =>
  tf.add(tf.matMul(root, root, false, true), tf.eye(root.shape.at(-1)!));

/** What must hold on each of tfjs's backends. */
export function adapterSuite(getOps: () => TfjsOps) {
  const labels = () => tf.tensor([2, 0, 4], [3], 'int32');
  const oneHot = () => tf.cast(tf.oneHot(labels(), 5), 'float32');

  describe('values and gradients', () => {
    it('logSoftmax and nllLoss', () =>
      expectSameAsComposed(
        (x) => getOps().nllLoss(getOps().logSoftmax(x), labels(), { reduction: 'none' }),
        (x) => tf.neg(tf.sum(tf.mul(tf.logSoftmax(x), oneHot()), 1)),
        [wave([3, 5], 0)],
      ));

    it.each([
      ['int32 labels', labels],
      ['float32 labels', () => tf.tensor([2, 0, 4])],
      ['labels cast to float32', () => tf.cast(labels(), 'float32')],
      ['probabilities', oneHot],
      ['int32 one-hot rows', () => tf.oneHot(labels(), 5)],
    ])('crossEntropy with %s, a weight and a normalizer', (_, target) =>
      expectSameAsComposed(
        (x) => getOps().crossEntropy(x, target(), { weight: wave([5], 1, 2), normalizer: tf.scalar(7) }),
        (x) => tf.div(tf.sum(tf.mul(tf.mul(tf.logSoftmax(x), oneHot()), wave([5], 1, 2))), -7),
        [wave([3, 5], 0)],
      ),
    );

    it.each([
      ['labels', labels],
      ['dense targets', oneHot],
      ['boolean targets', () => tf.cast(oneHot(), 'bool')],
    ])('focalLoss with %s', (_, target) =>
      expectSameAsComposed(
        (x) => getOps().focalLoss(x, target(), { alpha: null, reduction: 'none' }),
        (x) => {
          const wrongness = tf.mul(x, tf.sub(1, tf.mul(oneHot(), 2)));
          return tf.mul(tf.square(tf.sigmoid(wrongness)), tf.softplus(wrongness));
        },
        [wave([3, 5], 0)],
      ),
    );

    it.each([
      ['dense targets', oneHot],
      ['boolean targets', () => tf.cast(oneHot(), 'bool')],
    ])('binaryCrossEntropy with %s and both weights', (_, target) =>
      expectSameAsComposed(
        (x) =>
          getOps().binaryCrossEntropy(x, target(), {
            weight: wave([3, 1], 1, 2),
            posWeight: wave([5], 2, 3),
          }),
        (x) => {
          const positive = tf.mul(tf.mul(wave([5], 2, 3), oneHot()), tf.softplus(tf.neg(x)));
          const negative = tf.mul(tf.sub(1, oneHot()), tf.softplus(x));
          return tf.mean(tf.mul(wave([3, 1], 1, 2), tf.add(positive, negative)));
        },
        [wave([3, 5], 0)],
      ),
    );

    const gaussian: Loss = (x, y, v = tf.scalar(0.5)) =>
      tf.mean(tf.mul(tf.add(tf.log(v), tf.div(tf.square(tf.sub(x!, y!)), v)), 0.5));

    it('gaussianNllLoss with a broadcast target and variance', () =>
      expectSameAsComposed(getOps().gaussianNllLoss, gaussian, [
        wave([3, 5], 0),
        wave([1, 5], 1),
        wave([3, 1], 2, 2),
      ]));

    it('gaussianNllLoss with a number for the variance', () =>
      expectSameAsComposed((x, y) => getOps().gaussianNllLoss(x, y, 0.5), gaussian, [
        wave([7], 0),
        wave([7], 1),
      ]));

    it('gaussianNllLoss with a log variance', () =>
      expectSameAsComposed(
        (x, y, s) => getOps().gaussianNllLoss(x, y, s, { logVariance: true }),
        (x, y, s) => gaussian(x, y, tf.exp(s)),
        [wave([3, 5], 0), wave([3, 5], 1), wave([3, 1], 2)],
      ));

    it.each([false, true])('cholesky, choleskySolve and choleskyInverse with upper: %s', async (upper) => {
      const { cholesky, choleskySolve, choleskyInverse } = getOps();
      const factorOf = (root: tf.Tensor) => cholesky(covarianceOf(root), { upper });
      const [root, rhs] = [wave([3, 3], 0), wave([2, 3, 1], 1)];
      await expectClose(
        tf.matMul(covarianceOf(root), choleskyInverse(factorOf(root), { upper })),
        tf.eye(3),
        1e-5,
      );
      await expectFiniteDifferences((r) => choleskyInverse(factorOf(r), { upper }), [root]);
      await expectFiniteDifferences((r, b) => choleskySolve(b, factorOf(r), { upper }), [root, rhs]);
    });

    it('multivariateGaussianNllLoss', () =>
      expectFiniteDifferences(
        (x, y, root) => getOps().multivariateGaussianNllLoss(x, y, covarianceOf(root), { reduction: 'none' }),
        [wave([2, 3], 0), wave([2, 3], 1), wave([3, 3], 2)],
      ));

    it('multivariateGaussianNllLoss with means and data that both broadcast', () =>
      expectFiniteDifferences(
        (x, y, root) => getOps().multivariateGaussianNllLoss(x, y, covarianceOf(root), { reduction: 'none' }),
        [wave([2, 1, 2], 0), wave([3, 2], 1), wave([2, 1, 2, 2], 2)],
      ));

    it('linearCrossEntropy with a bias', () =>
      expectSameAsComposed(
        (x, w, bias) => getOps().linearCrossEntropy(x, w, labels(), { bias }),
        (x, w, bias) => tf.losses.softmaxCrossEntropy(oneHot(), tf.add(tf.matMul(x, w, false, true), bias)),
        [wave([3, 4], 0), wave([5, 4], 1), wave([5], 2)],
      ));

    it('the losses on tokens, transcripts, processes and series', async () => {
      const { klDivergence, ctcLoss, gaussianProcessLoss, crossEntropy, stateSpaceLoss } = getOps();
      const attentionMask = tf.tensor([1, 1, 0]);
      const fixed = { processNoise: tf.eye(2), initialMean: wave([2], 3), initialCovariance: tf.eye(2) };
      const [teacher, points] = [wave([3, 5], 1), wave([3, 2], 1)];
      const kernel = { type: 'matern32', lengthscale: [1, 2] } as const;
      const losses: [Loss, tf.Tensor[]][] = [
        [(x) => klDivergence(x, teacher, { attentionMask, temperature: 2 }), [wave([3, 5], 0)]],
        [(x) => crossEntropy(x, labels(), { attentionMask, shift: true, softcap: 2 }), [wave([3, 5], 0)]],
        [(x) => ctcLoss(x, tf.tensor([2, 1, 0]), { targetLengths: tf.scalar(2) }), [wave([4, 3], 0)]],
        [(y, noise) => gaussianProcessLoss(y, points, kernel, { noise }), [wave([3], 0), wave([3], 2, 2)]],
        [
          (y, transition, observation, observationNoise) =>
            stateSpaceLoss(y, { ...fixed, transition, observation, observationNoise }),
          [wave([4, 1], 0), wave([2, 2], 1), wave([1, 2], 2), wave([1, 1], 3, 2)],
        ],
      ];
      for (const [loss, inputs] of losses) await expectFiniteDifferences(loss, inputs);
    });

    it('an input that tfjs is still computing, and a target disposed before the backward', () => {
      const large = () => tf.mul(wave([300, 7], 0), 3);
      const target = () => tf.softmax(wave([300, 7], 1));
      return expectSameAsComposed(
        (x) => tf.tidy(() => getOps().crossEntropy(tf.tanh(x), target())),
        (x) => tf.neg(tf.mean(tf.sum(tf.mul(tf.logSoftmax(tf.tanh(x)), target()), 1))),
        [large()],
      );
    });

    it('an input that was cast from integers', () =>
      expectClose(getOps().logSoftmax(oneHot()), tf.logSoftmax(tf.mul(oneHot(), 1)), 1e-4));

    it('an empty batch', async () => {
      const loss = (x: tf.Tensor) => getOps().crossEntropy(x, tf.zeros([0], 'int32'), { emptyMean: 'zero' });
      const { value, grad } = tf.valueAndGrad(loss)(tf.zeros([0, 5]));
      expect([await value.array(), grad.shape]).toEqual([0, [0, 5]]);
    });
  });

  it('has a function for each op that has a backward', () => {
    const { backend, losses: _losses, ...functions } = getOps();
    const differentiable = Object.keys(backend).filter((name) => `${name}Backward` in backend);
    expect(Object.keys(functions).toSorted()).toEqual(differentiable.toSorted());
  });

  it('trains with model.fit as the built-in loss does', async () => {
    const x = wave([40, 6], 0);
    const y = tf.cast(tf.oneHot(tf.argMax(tf.slice(x, 0, [40, 3]), 1), 3), 'float32');
    async function fit(loss: Loss) {
      const dense = layers.dense({
        inputShape: [6],
        units: 3,
        kernelInitializer: initializers.glorotUniform({ seed: 1 }),
      });
      const model = sequential({ layers: [dense] });
      model.compile({ optimizer: tf.train.sgd(0.5), loss });
      return (await model.fit(x, y, { epochs: 5, batchSize: 16, shuffle: false, verbose: 0 })).history
        .loss as number[];
    }
    const ours = await fit((targets, logits) => getOps().crossEntropy(logits, targets));
    await expectClose(
      tf.tensor(ours),
      await fit((targets, logits) => tf.losses.softmaxCrossEntropy(targets, logits)),
      1e-4,
    );
    expect(ours.at(-1)).toBeLessThan(ours[0]! / 2);
  });

  it('leaks no tensor in either library, after an error too', () => {
    const ops = getOps();
    const [x, target, root] = [wave([3, 5], 0), tf.cast(labels(), 'float32'), covarianceOf(wave([5, 5], 1))];
    const before = tf.memory().numTensors;
    ops.crossEntropy(x, target).dispose();
    tf.dispose(tf.grads((a, b) => ops.multivariateGaussianNllLoss(a, x, b))([x, root]));
    tf.grad((a) => tf.sum(ops.cholesky(a)))(root).dispose();
    expect(() => ops.crossEntropy(x, root)).toThrow(expect.objectContaining({ code: 'INVALID_ARGUMENT' }));
    expect(tf.memory().numTensors).toBe(before);
    expect(ops.backend.memory().tensors).toBe(0);
  });

  it.each([5, 1.5])('reports the label %d', async (label) => {
    const ops = getOps();
    const attempt = async () => {
      const loss = ops.crossEntropy(wave([3, 5], 0), tf.tensor([0, label, 1]));
      expect(await loss.array()).toBeNaN();
      await ops.backend.sync();
    };
    await expect(attempt()).rejects.toMatchObject({
      name: 'LoglikError',
      message: expect.stringMatching(/label|target/),
    });
  });

  it('refuses what it cannot do, and names the cause', () => {
    const { crossEntropy, cholesky, backend } = getOps();
    const x = wave([3, 5], 0);
    const disposed = tf.clone(x);
    disposed.dispose();
    expect(() => crossEntropy(x, [2, 0, 4] as never)).toThrow('target must be a tf.Tensor');
    expect(() => crossEntropy(disposed, labels())).toThrow('input has been disposed');
    expect(() => crossEntropy(x, labels(), { ignore_index: 0 } as never)).toThrow('ignoreIndex');
    expect(() => crossEntropy(x, labels(), { out: x } as never)).toThrow('out is not an option');
    expect(() => crossEntropy(x, labels(), wave([5], 1) as never)).toThrow('{ weight: … }');
    expect(crossEntropy(x, labels(), { out: null } as never).shape).toEqual([]);
    expect(() => cholesky(tf.tensor([['a']]))).toThrow('matrix must be real');
    expect(() => backend.logSoftmax(x as never)).toThrow('@loglik/tfjs');
    const slope = tf.grad((logits) => crossEntropy(logits, labels()));
    expect(() => tf.grad((logits) => tf.sum(tf.mul(slope(logits), logits)))(x)).toThrow(
      'no second derivative',
    );
  });
}
