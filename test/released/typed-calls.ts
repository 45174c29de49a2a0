// Ways in which programs used the first release's types. They must keep compiling as they are.
import type {
  Backend,
  ClassLossOptions,
  ClassLossResult,
  CholeskySolveGradients,
  FocalLossResult,
  GaussianNllLossResult,
  MatrixDtype,
  MultivariateGaussianNllLossResult,
  Operand,
  RealDtype,
  Tensor,
} from '@loglik/core';
import { variants as cpuVariants } from '@loglik/cpu/variants';
import { variants as cudaVariants } from '@loglik/cuda-node/variants';
import type { TfjsOps, TfjsOptions } from '@loglik/tfjs';
import { variants as webGpuVariants } from '@loglik/webgpu/variants';

export const variantNames: string[] = [...cpuVariants, ...cudaVariants, ...webGpuVariants].map(
  ({ name }) => name,
);

export function byName(k: Backend, x: Operand, t: Operand, options: object): Tensor[] {
  const losses = ['nllLoss', 'crossEntropy', 'focalLoss'] as const;
  const unary = ['logSoftmax', 'cholesky', 'choleskyInverse'] as const;
  const gaussians = ['gaussianNllLoss', 'multivariateGaussianNllLoss'] as const;
  return [
    ...losses.flatMap((op) => [
      k[op](x, t, options),
      k[`${op}Backward`](1, x, t),
      k[`${op}WithGrad`](x, t).grad,
    ]),
    ...unary.flatMap((op) => [k[op](x, options), k[`${op}Backward`](t, x, options)]),
    ...gaussians.flatMap((op) => [k[op](x, t, t), k[`${op}WithGrad`](x, t, t).grad]),
  ];
}

export function generic<X extends Operand>(
  k: Backend,
  x: X,
): [Tensor<'float32' | 'float64'>, Tensor<RealDtype>, Tensor<MatrixDtype>] {
  return [k.crossEntropy(x, x), k.logSoftmax(x), k.choleskySolve(x, x)];
}

export function named(k: Backend, x: Float32Array): unknown[] {
  const step: ClassLossResult = k.crossEntropyWithGrad(x, 0);
  const focal: FocalLossResult = k.focalLossWithGrad(x, 0);
  const gaussian: GaussianNllLossResult = k.gaussianNllLossWithGrad(x, x, x);
  const fixed: GaussianNllLossResult<unknown, null> = k.gaussianNllLossWithGrad<number>(x, x, 2);
  const vectors: MultivariateGaussianNllLossResult = k.multivariateGaussianNllLossWithGrad(x, x, x);
  const solve: CholeskySolveGradients = k.choleskySolveBackward(x, x, x);
  const loss: ReturnType<Backend['nllLoss']> = k.nllLoss(new Float64Array(x), 0);
  const logs: ReturnType<Backend['logSoftmax']> = k.logSoftmax(k.tensor(x, { dtype: 'float16' }));
  const options: Parameters<Backend['nllLoss']>[2] = { ignoreIndex: 0, out: loss };
  const method: (input: Operand, target: Operand) => Tensor = k.crossEntropy;
  const values = k.cholesky([[4]]).readSync() as Float64Array;
  return [step, focal, gaussian, fixed, vectors, solve, logs, options, method, values];
}

export function readsOptions({ ignoreIndex = -100, axis = -1 }: ClassLossOptions): number {
  return ignoreIndex + axis;
}

export function inTfjs(ops: TfjsOps, x: Parameters<TfjsOps['nllLoss']>[0]): number[] {
  const options: TfjsOptions<ClassLossOptions> = { weight: x, normalizer: x };
  const results = [ops.nllLoss(x, x, options), ops.gaussianNllLoss(x, x, 1), ops.logSoftmax(x, { axis: 0 })];
  return [...results, ops.choleskySolve(x, x, { upper: true }), ops.cholesky(x)].map(({ rank }) => rank);
}
