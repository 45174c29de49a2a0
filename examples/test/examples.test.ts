import { expect, it } from 'vitest';
import { figures, runExample } from './run-example.js';

const digitsRight = (output: string) =>
  [...output.matchAll(/(\d+) of 360/g)].map((match) => Number(match[1]));

it('fits the Gaussian process to the optimum that PyTorch finds with L-BFGS', async () => {
  const output = await runExample('gaussian-process');
  expect(figures(output, 'length scale')[0]).toBeCloseTo(5.8123, 2);
  expect(figures(output, 'noise variance')[0]).toBeCloseTo(0.482, 3);
  expect(figures(output, 'marginal likelihood')[0]).toBeCloseTo(383.264, 3);
});

// The figures are those of peers/gaussian_mixture.py, with scikit-learn 1.9.
it.for(['cpu', 'wasm'])("fits the mixture to scikit-learn's answer on %s", async (backend) => {
  const output = await runExample('gaussian-mixture', '--backend', backend);
  expect(figures(output, 'log-likelihood of a digit')[0]).toBeCloseTo(45.79463585, 7);
  expect(output).toContain('weights: 0.1002 0.0963 0.0484 0.1586 0.1102 0.0834 0.1157 0.1218 0.0752 0.0903');
});

it('loses one Kalman filter of 10,000, and the rest reach their steady state', async () => {
  const output = await runExample('kalman-filters');
  expect(output.match(/filter \d+ diverged/g)).toEqual(['filter 4321 diverged']);
  expect(figures(output, 'still tracking')).toEqual([9999]);
  // The root of P² + QP - QR, with Q = 0.1 and R = 1.
  const steadyState = (Math.sqrt(0.01 + 0.4) - 0.1) / 2;
  expect(figures(output, 'they expect')[0]).toBeCloseTo(steadyState, 3);
  expect(Math.abs(figures(output, 'squared error')[0]! / steadyState - 1)).toBeLessThan(0.04);
});

it("dates the Nile's fall to 1899, as Cobb does, and carries on the rise in carbon dioxide", async () => {
  const output = await runExample('forecasts');
  expect(figures(output, 'greatest fall')).toEqual([1899]);
  expect(output).toMatch(/ARIMA\(\d, 1, \d\)\(\d, 1, \d\)\[12\]/);
  // The last ten years rose by 16 ppm, to 371.
  expect(Math.abs(figures(output, 'December 2011')[0] - 387)).toBeLessThan(2);
});

it('trains the tfjs classifier as the composed loss does', async () => {
  const output = await runExample('tfjs-classifier');
  const [ours, composed] = figures(output, 'training loss');
  expect(ours! / composed!).toBeCloseTo(1, 2);
  expect(digitsRight(output).map((right) => right > 315)).toEqual([true, true]);
  expect(figures(output, 'step time').map((time) => time > 0)).toEqual([true, true]);
});

it('trains the jax-js model', async () => {
  const output = await runExample('jax-js-model');
  const losses = figures(output, 'loss');
  expect(losses[0]).toBeCloseTo(Math.log(10), 0);
  expect(losses.at(-1)).toBeLessThan(0.15);
  expect(digitsRight(output)[0]).toBeGreaterThan(315);
});

it.for(['perplexity', 'token-scores'])(
  '%s agrees with counting letter pairs, whatever the padding',
  async (name) => {
    const text = 'the cat sat on the mat and the rat ran to the hat';
    const count = (part: string, within: string) => within.split(part).length - 1;
    const surprises = (sentence: string) =>
      [...sentence]
        .slice(1)
        .map(
          (next, i) =>
            -Math.log(
              (count(sentence[i] + next, text) + 0.1) / (count(sentence[i]!, text.slice(0, -1)) + 2.7),
            ),
        );
    const perplexity = (terms: number[]) => Math.exp(terms.reduce((a, b) => a + b) / terms.length);

    const output = await runExample(name);
    const sentences = ['the cat ran', 'that hat sat on the rat', 'quiz'];
    expect(figures(output, 'perplexity')[0]).toBeCloseTo(perplexity(sentences.flatMap(surprises)), 3);
    for (const sentence of sentences)
      expect(figures(output, `"${sentence}"`)[0]).toBeCloseTo(perplexity(surprises(sentence)), 3);
  },
);

it("distils the teacher's choices, and leaves the padding alone", async () => {
  const output = await runExample('distillation');
  const divergences = figures(output, 'divergence');
  expect(divergences.at(-1)).toBeLessThan(divergences[0]! / 1000);
  const [teacher, student] = [...output.matchAll(/picks (.*)/g)].map(([, picks]) => picks);
  expect(student).toBe(teacher);
  expect(student).toMatch(/^(\d+ ){5}-1$/);
});

it('finds the frames of each word, although a letter is misheard', async () => {
  const output = await runExample('word-times');
  expect(output.trim().split('\n')).toEqual([
    'hello: 0.06 to 0.26 s',
    'big: 0.38 to 0.48 s',
    'world: 0.60 to 0.78 s',
  ]);
});

it('takes data from ml-matrix, ndarray and numpy-ts', async () => {
  const output = await runExample('matrix-libraries');
  expect(figures(output, 'identity')[0]).toBeLessThan(1e-14);
  expect(figures(output, 'corner')[0]).toBeCloseTo(10 * 6 - 2 * 2, 12);
  expect(output.split('solution: ')[1]!.split(',').map(Number)).toEqual(
    [1, 2, 3].map((x) => expect.closeTo(x, 12)),
  );
});

it("sums the workers' gradients to the single batch's", async () => {
  const output = await runExample('data-parallel');
  expect(figures(output, 'over the workers')[0]).toBeCloseTo(figures(output, 'single batch')[0]!, 11);
  expect(figures(output, 'their gradients')[0]).toBeLessThan(1e-14);
  expect(digitsRight(output)[0]).toBeGreaterThan(300);
});

it('passes conformance with a backend of one op', async () => {
  const output = await runExample('custom-backend');
  expect(output).toMatch(/^logSoftmax +unsupported +unsupported +\d+ ok +\d+ ok$/m);
  expect(output).toMatch(/^nllLoss( +unsupported){4}$/m);
  expect(output).toContain(' 0 failed');
});
