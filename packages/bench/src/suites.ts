import { type BackendName, type Workload, type WorkloadDtype, workloads } from './workload.js';

/** Here a GPU peer is timed with its host work, which is what the group is about. */
export const SMALL_CALLS = 'Small calls';

const crossEntropy = (dtype: WorkloadDtype, ...shapes: number[][]): Workload[] =>
  workloads('Cross-entropy', 'crossEntropyWithGrad', dtype, ...shapes);

const focal = (dtype: WorkloadDtype, rows: number): Workload[] =>
  workloads('Focal loss', 'focalLossWithGrad', dtype, [rows, 80]);

const gaussian = (size: number): Workload[] => [
  ...workloads('Gaussian NLL', 'gaussianNllLossWithGrad:tensor', 'float32', [size]),
  ...workloads('Gaussian NLL', 'gaussianNllLossWithGrad:number', 'float32', [size]),
];

const inverse = (dtype: WorkloadDtype, ...shapes: number[][]): Workload[] =>
  workloads('Cholesky inverse', 'choleskyInverse', dtype, ...shapes);

const cholesky = (dtype: WorkloadDtype, ...shapes: number[][]): Workload[] =>
  workloads('Cholesky', 'cholesky', dtype, ...shapes);

const nllMean = (rows: number): Workload[] => workloads('NLL', 'nllLoss:mean', 'float32', [rows, 30]);

const nllBackwardMean = (rows: number): Workload[] =>
  workloads('NLL', 'nllLossBackward:mean', 'float32', [rows, 30]);

// The two grids on which PyTorch's developers timed their own kernels.
const NLL_GRID = (['nllLossBackward', 'nllLossBackward+logSoftmaxBackward'] as const).flatMap((op) =>
  (['none', 'sum', 'mean'] as const).flatMap((reduction) =>
    workloads('NLL', `${op}:${reduction}`, 'float32', [100_000, 30], [500_000, 30], [1_000_000, 30]),
  ),
);
const INVERSE_GRID = [32, 512].flatMap((n) => inverse('float64', [n, n], [1, n, n], [32, n, n], [256, n, n]));

const MATRIX_ALGEBRA = [
  'choleskySolve:vector',
  'choleskySolve:square',
  'choleskyBackward',
  'choleskyInverseBackward',
  'choleskySolveBackward:vector',
  'choleskySolveBackward:square',
  'multivariateGaussianNllLossWithGrad',
] as const;

const matrixAlgebra = (dtype: WorkloadDtype, ...shapes: number[][]): Workload[] =>
  MATRIX_ALGEBRA.flatMap((op) => workloads('Solves and matrix gradients', op, dtype, ...shapes));

const multivariate = (dtype: WorkloadDtype, ...shapes: number[][]): Workload[] =>
  workloads('Solves and matrix gradients', 'multivariateGaussianNllLossWithGrad', dtype, ...shapes);

const smallCalls = (matrixDtype: WorkloadDtype): Workload[] => [
  ...workloads(SMALL_CALLS, 'nllLoss:mean', 'float32', [32, 10]),
  ...workloads(SMALL_CALLS, 'crossEntropyWithGrad', 'float32', [32, 10]),
  ...workloads(SMALL_CALLS, 'focalLossWithGrad', 'float32', [32, 10]),
  ...workloads(SMALL_CALLS, 'gaussianNllLossWithGrad:tensor', 'float32', [320]),
  ...workloads(SMALL_CALLS, 'choleskyInverse', matrixDtype, [8, 8]),
];

const CPU_LOSSES = [
  ...crossEntropy('float32', [1_000_000, 30], [2, 19, 512, 512], [512, 32000]),
  ...focal('float32', 120_000),
  ...gaussian(2 ** 22),
];

export const SUITES: Readonly<Record<BackendName, readonly Workload[]>> = {
  cuda: [
    ...nllMean(1_000_000),
    ...NLL_GRID,
    ...crossEntropy('float32', [1_000_000, 30], [16, 19, 512, 1024], [8192, 32000]),
    ...crossEntropy('bfloat16', [8192, 128256]),
    ...focal('float32', 1_920_000),
    ...focal('float16', 1_920_000),
    ...gaussian(2 ** 26),
    ...INVERSE_GRID,
    ...inverse('float64', [65536, 8, 8], [16384, 32, 32], [1024, 128, 128], [4096, 4096]),
    ...inverse('float32', [32, 512, 512]),
    ...inverse('complex128', [32, 512, 512]),
    ...cholesky('float64', [65536, 8, 8], [16384, 32, 32], [1024, 128, 128], [256, 512, 512], [4096, 4096]),
    ...matrixAlgebra('float64', [16384, 32, 32], [32, 512, 512]),
    ...multivariate('float64', [65536, 4, 4], [4096, 4096]),
    ...smallCalls('float64'),
  ],
  cpu: [
    ...nllMean(1_000_000),
    ...NLL_GRID,
    ...CPU_LOSSES,
    ...INVERSE_GRID,
    ...inverse('float64', [65536, 8, 8], [2048, 2048]),
    ...inverse('float32', [32, 512, 512]),
    ...inverse('complex128', [32, 512, 512]),
    ...cholesky('float64', [256, 32, 32], [32, 512, 512], [2048, 2048]),
    ...matrixAlgebra('float64', [16384, 32, 32], [32, 512, 512]),
    ...multivariate('float64', [65536, 4, 4]),
    ...smallCalls('float64'),
  ],
  webgpu: [
    ...nllBackwardMean(1_000_000),
    ...workloads('NLL', 'nllLossBackward:mean', 'float32', [4, 19, 512, 1024]),
    ...crossEntropy('float32', [1_000_000, 30], [4, 19, 512, 1024], [2048, 32000]),
    ...focal('float32', 480_000),
    ...focal('float16', 960_000),
    ...gaussian(2 ** 25),
    ...inverse('float32', [65536, 8, 8], [16384, 32, 32], [32, 512, 512], [512, 512]),
    ...cholesky('float32', [16384, 32, 32], [32, 512, 512]),
    ...matrixAlgebra('float32', [16384, 32, 32], [32, 512, 512]),
    ...smallCalls('float32'),
  ],
  wasm: [
    ...nllBackwardMean(100_000),
    ...crossEntropy('float32', [100_000, 30], [512, 32000]),
    ...focal('float32', 100_000),
    ...gaussian(2 ** 22),
    ...inverse('float64', [256, 32, 32], [512, 512]),
    ...cholesky('float64', [256, 32, 32], [512, 512]),
    ...matrixAlgebra('float64', [256, 32, 32], [512, 512]),
    ...smallCalls('float64'),
  ],
};

export const THREAD_SUITE: readonly Workload[] = [
  ...CPU_LOSSES,
  ...inverse('float64', [65536, 8, 8], [32, 512, 512], [2048, 2048]),
  ...cholesky('float64', [2048, 2048]),
];

/** Small enough for a phone, and in `float32`, which every backend has. */
export const SHORT_SUITE: readonly Workload[] = [
  ...crossEntropy('float32', [50_000, 30], [64, 32000]),
  ...focal('float32', 20_000),
  ...workloads('Gaussian NLL', 'gaussianNllLossWithGrad:tensor', 'float32', [2 ** 20]),
  ...inverse('float32', [256, 32, 32], [256, 256]),
];
