import { matrixCost } from '../cost.js';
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

export const multivariateGaussianNllLoss: TimedOp = {
  name: 'multivariateGaussianNllLoss',
  headline: HEADLINE,
  methods: { multivariateGaussianNllLossWithGrad: withGrad },
  workloads: (backend) =>
    workloads(
      HEADLINE,
      'multivariateGaussianNllLossWithGrad',
      matrixDtype(backend),
      [backend === 'wasm' ? 4096 : 65536, 4, 4],
      ...MATRIX_BATCHES[backend],
      ...(backend === 'cuda' ? [[4096, 4096]] : []),
    ),
};
