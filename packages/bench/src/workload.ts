export type WorkloadDtype = 'float16' | 'bfloat16' | 'float32' | 'float64' | 'complex128';

export type Op =
  | 'nllLoss'
  | 'nllLossBackward'
  | 'nllLossBackward+logSoftmaxBackward'
  | 'crossEntropyWithGrad'
  | 'focalLossWithGrad'
  | 'gaussianNllLossWithGrad'
  | 'cholesky'
  | 'choleskyInverse'
  | 'choleskySolve'
  | 'choleskyBackward'
  | 'choleskyInverseBackward'
  | 'choleskySolveBackward'
  | 'multivariateGaussianNllLossWithGrad';

/** Timed to find what the machine can do. */
export type CeilingOp = 'copy' | 'fill' | 'matmul';

export interface Workload<O extends Op | CeilingOp = Op> {
  op: O;
  /** A reduction, the form of a variance, or the form of a solve's right-hand side. */
  variant?: 'none' | 'sum' | 'mean' | 'tensor' | 'number' | 'vector' | 'square';
  /** Of the input, with classes on axis 1, or of the matrices. */
  shape: number[];
  dtype: WorkloadDtype;
  /** The heading that it appears under. */
  group: string;
}

export type AnyWorkload = Workload<Op | CeilingOp>;

export const BACKEND_NAMES = ['cpu', 'wasm', 'webgpu', 'cuda'] as const;
export type BackendName = (typeof BACKEND_NAMES)[number];

/** The variance of the Gaussian loss's `number` variant. */
export const FIXED_VARIANCE = 0.05;
/** The share of the focal loss's rows that have a positive. */
export const POSITIVE_SHARE = 0.01;

export const sizeOf = (shape: readonly number[]): number => shape.reduce((a, b) => a * b, 1);

export function nameOf({ op, variant, shape, dtype }: AnyWorkload): string {
  return `${op}${variant ? `:${variant}` : ''} [${shape}] ${dtype}`;
}

/** One workload a shape. */
export function workloads(
  group: string,
  name: Op | `${Op}:${NonNullable<Workload['variant']>}`,
  dtype: WorkloadDtype,
  ...shapes: number[][]
): Workload[] {
  const [op, variant] = name.split(':') as [Op, Workload['variant']];
  return shapes.map((shape) => ({ group, op, variant, shape, dtype }));
}
