import { readFile } from 'node:fs/promises';
import { Matrix } from 'ml-matrix';
import type { Job } from './jobs.js';

/** Gives the fit to time, or `null` if the library does not do the job. */
type Peer = (job: Job) => Promise<(() => number | null) | null>;

const wasmOf = async (name: string): Promise<{ module: Buffer }> => ({
  module: await readFile(new URL(`${name}_bg.wasm`, import.meta.resolve(`@bsull/augurs/${name}`))),
});

export const NODE_PEERS: Readonly<Record<string, Peer>> = {
  async arima({ fit, operands, options }) {
    if (fit !== 'fitArima') return null;
    const { default: Arima } = await import('arima');
    const [[p, d, q], [P, D, Q, s] = [0, 0, 0, 0]] = [options.order!, options.seasonal];
    return () => {
      for (const { data } of operands)
        new Arima({ p, d, q, P, D, Q, s, verbose: false }).train(data).destroy();
      return null;
    };
  },

  /** Exponential smoothing, after a decomposition if there is a season: other models, which forecast the same series. */
  async augurs({ fit, operands, options: { period } }) {
    if (fit !== 'fitStructural') return null;
    const [ets, mstl] = [await import('@bsull/augurs/ets'), await import('@bsull/augurs/mstl')];
    ets.initSync(await wasmOf('ets'));
    mstl.initSync(await wasmOf('mstl'));
    return () => {
      const model = period ? mstl.MSTL.ets([period]) : new ets.AutoETS(1, 'ZZN');
      model.fit(operands[0]!.data);
      model.free();
      return null;
    };
  },

  /** It descends at a fixed rate for a fixed time. These are about the fewest steps that reach the peak. */
  async 'ml-logistic-regression'({ operands: [x, y], options }) {
    if (options.family !== 'binomial') return null;
    const { default: LogisticRegression } = await import('ml-logistic-regression');
    const [rows, columns] = x!.shape as [number, number];
    const design = Matrix.from1DArray(rows, columns, x!.data).addColumn(Array<number>(rows).fill(1));
    return () => {
      const model = new LogisticRegression({ numSteps: 8, learningRate: 5 / rows });
      model.train(design, Matrix.columnVector(y!.data));
      const chances = model.classifiers[0]!.testScores(design);
      return chances.reduce((sum, chance, i) => sum + Math.log(y!.data[i] ? chance : 1 - chance), 0);
    };
  },
};
