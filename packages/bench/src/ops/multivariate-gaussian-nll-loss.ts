import { matrixCost } from '../cost.js';
import { mixtureCost, mixtureSizes, mixtureWorkloads } from '../mixture.js';
import { covariances, uniform } from '../operands.js';
import { MATRIX_BATCHES } from '../shapes.js';
import { type TimedMethod, type TimedOp, matrixDtype } from '../timed-op.js';
import { sizeOf, workloads } from '../workload.js';

const HEADLINE = 'Multivariate Gaussian NLL';

const withGrad: TimedMethod = {
  input: 'matrices',
  operands(workload) {
    const vectors = uniform({ ...workload, shape: workload.shape.slice(0, -1) });
    return [vectors, vectors, covariances(workload)];
  },
  cost: (workload) => matrixCost(workload, { matrices: 1.5 + 3 / workload.shape.at(-1)!, cubes: 1 }),
  run(k, [mean, target, covariance]) {
    const { loss, grad, gradCovariance } = k.multivariateGaussianNllLossWithGrad(mean, target, covariance);
    return [loss, grad, gradCovariance];
  },
  composed: (algebra, { shape }) => ({
    'closed form'(mean, target, covariance) {
      const { add, cholesky, columns, invertFactor, logDiagonalTotal, product, scaled, total, transposed } =
        algebra;
      const count = sizeOf(shape.slice(0, -2));
      const factor = cholesky(covariance);
      const inverted = invertFactor(factor);
      const precision = product(transposed(inverted), inverted);
      const residual = columns(add(mean, scaled(target, -1)));
      const solved = product(precision, residual);
      const loss = add(logDiagonalTotal(factor), scaled(total(product(transposed(solved), residual)), 0.5));
      const gradCovariance = add(precision, product(scaled(solved, -1), transposed(solved)));
      return [scaled(loss, 1 / count), scaled(solved, 1 / count), scaled(gradCovariance, 0.5 / count)];
    },
  }),
};

/** Every row is scored under every component. */
const broadcast: TimedMethod = {
  variants: ['broadcast'],
  input: 'mixture',
  operands(workload) {
    const { components, rows, n } = mixtureSizes(workload);
    return [
      uniform({ ...workload, shape: [components, 1, n] }),
      uniform({ ...workload, shape: [rows, n] }),
      covariances({ ...workload, shape: [components, 1, n, n] }),
    ];
  },
  cost: mixtureCost,
  run: (k, [means, x, covariance]) => [k.multivariateGaussianNllLoss(means, x, covariance)],
  composed: (algebra, workload) => ({
    inverse(means, x, covariance) {
      const { add, centred, cholesky, invertFactor, logDiagonalTotal, product } = algebra;
      const { rowSquares, scaled, stacked, total, transposed } = algebra;
      const { components, rows } = mixtureSizes(workload);
      const factor = cholesky(stacked(covariance));
      const distances = rowSquares(product(centred(x, means), transposed(invertFactor(factor))));
      return [scaled(add(logDiagonalTotal(factor), scaled(total(distances), 0.5 / rows)), 1 / components)];
    },
  }),
};

export const multivariateGaussianNllLoss: TimedOp = {
  name: 'multivariateGaussianNllLoss',
  headline: HEADLINE,
  methods: { multivariateGaussianNllLossWithGrad: withGrad, multivariateGaussianNllLoss: broadcast },
  workloads: (backend) => [
    ...workloads(
      HEADLINE,
      'multivariateGaussianNllLossWithGrad',
      matrixDtype(backend),
      [backend === 'wasm' ? 4096 : 65536, 4, 4],
      ...MATRIX_BATCHES[backend],
      ...(backend === 'cuda' ? [[4096, 4096]] : []),
    ),
    ...mixtureWorkloads('multivariateGaussianNllLoss:broadcast', backend),
  ],
};
