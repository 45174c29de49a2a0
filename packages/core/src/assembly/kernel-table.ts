import type { Driver } from '../driver.js';
import { LoglikError } from '../errors.js';
import type {
  AnyKernelName,
  Kernel,
  KernelName,
  MatmulOperand,
  MatrixView,
  PlanExtension,
  Scratch,
  Triangle,
} from '../plans/index.js';
import type { KernelTable } from '../runtime/runtime.js';
import { pairedAxes } from '../views/axes.js';
import { adjoint, isDense, oppositeTriangle } from '../views/matrix-view.js';

/** For a partial backend to spread under the kernels that it has. */
export const unsupportedKernels: Readonly<Record<KernelName, 'unsupported'>> = {
  nllLoss: 'unsupported',
  crossEntropy: 'unsupported',
  logSoftmax: 'unsupported',
  logSoftmaxBackward: 'unsupported',
  focalLoss: 'unsupported',
  gaussianNllLoss: 'unsupported',
  cholesky: 'unsupported',
  choleskyInverse: 'unsupported',
  choleskySolve: 'unsupported',
  convert: 'unsupported',
  gather: 'unsupported',
  matmul: 'unsupported',
  blend: 'unsupported',
  multivariateResidual: 'unsupported',
  multivariateLoss: 'unsupported',
  multivariateGradient: 'unsupported',
  multivariateCovarianceGradient: 'unsupported',
};

/** The option that sets each extension, as the caller spells it. */
const EXTENSION_OPTIONS: Readonly<Record<PlanExtension, string>> = {
  'logSoftmax.widens': 'a dtype other than that of input',
  'gaussianNllLoss.isLogVariance': 'logVariance',
  'product.half': 'a product of 16-bit floats',
  'crossEntropy.adjustments': 'softcap, temperature, zLoss or gamma',
  'linearCrossEntropy.adjustments': 'softcap, temperature, zLoss or gamma',
};

type Lacks = (what: string) => never;
type AnyKernel = (plan: Readonly<Record<string, unknown>>, scratch: Scratch<unknown>) => unknown;

/** A kernel that was written before an extension would ignore its field, and give a wrong result. */
function refuseUnlistedExtensions<M>(table: KernelTable<M>, listed: readonly string[], lacks: Lacks): void {
  const kernels = table as Record<string, AnyKernel | undefined>;
  for (const [extension, option] of Object.entries(EXTENSION_OPTIONS)) {
    const [name, field] = extension.split('.') as [AnyKernelName, string];
    const kernel = kernels[name];
    if (kernel && !listed.includes(extension))
      kernels[name] = (plan, scratch) => (plan[field] ? lacks(option) : kernel(plan, scratch));
  }
}

function productOn<M>(matmul: Kernel<M, 'matmul'>, lacks: Lacks): Kernel<M, 'product'> {
  function operand(view: MatrixView<M>, rows: number, columns: number, triangle: Triangle): MatmulOperand<M> {
    const { memory } = view;
    if (isDense(view, rows, columns)) return { memory, adjoint: false, triangle };
    if (isDense(adjoint(view), columns, rows))
      return { memory, adjoint: true, triangle: oppositeTriangle(triangle) };
    return lacks('a product of strided matrices');
  }
  return (plan, scratch) => {
    const { dtype, batch, rows, columns, depth, accumulate, needed } = plan;
    if (plan.parts > 1) lacks('a product in parts');
    const left = operand(plan.left, rows, depth, plan.leftTriangle);
    const right = operand(plan.right, depth, columns, plan.rightTriangle);
    const out = operand(plan.out, rows, columns, 'full').memory;
    return matmul({ dtype, batch, rows, columns, depth, left, right, accumulate, needed, out }, scratch);
  };
}

function residualOn<M>(scaledSum: Kernel<M, 'scaledSum'>): Kernel<M, 'multivariateResidual'> {
  return ({ dtype, groups, n, columns, input, target, out }, scratch) => {
    const strides = [n * columns, 1, n];
    const axes = pairedAxes([groups, n, columns], strides, strides);
    return scaledSum({ dtype, axes, leftScale: 1, rightScale: -1, left: input, right: target, out }, scratch);
  };
}

/** The kernels that ops may run on a driver, whichever release it was written for. */
export function kernelTable<M>({ name, kernels, extensions = [] }: Driver<M>): KernelTable<M> {
  const lacks: Lacks = (what) => {
    throw new LoglikError('UNSUPPORTED', `${name} does not support ${what}`);
  };
  // By name, since `kernels` may be an instance of a class.
  const names = new Set([...Object.keys(unsupportedKernels), ...Object.keys(kernels)]) as Set<AnyKernelName>;
  const supplied = [...names].filter((kernel) => typeof kernels[kernel] === 'function');
  const table: KernelTable<M> = Object.fromEntries(supplied.map((kernel) => [kernel, kernels[kernel]]));
  const { matmul, gather, scaledSum } = table;
  if (matmul) table.product ??= productOn(matmul, lacks);
  if (gather)
    table.stridedSum ??= (plan, scratch) =>
      plan.accumulate ? lacks('a running sum') : gather(plan, scratch);
  if (scaledSum) table.multivariateResidual ??= residualOn(scaledSum);
  refuseUnlistedExtensions(table, extensions, lacks);
  return table;
}
