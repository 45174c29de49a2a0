import type {
  ClassLayout,
  ClassLossPlan,
  GatherAxis,
  Kernel,
  KernelName,
  Kernels,
  LossPlan,
  MatmulOperand,
  MatrixPlan,
  MultivariateLayout,
  Plans,
  ReductionPlan,
  Typed,
} from '@loglik/core/backend';
import type { Call } from './call.js';
import type { Memory } from './engine.js';

const REDUCTIONS = { none: 0, sum: 1, mean: 2 };
const TRIANGLES = { full: 0, lower: 1, upper: 2 };

function reduction(call: Call, plan: ReductionPlan<Memory>): Call {
  call.number(REDUCTIONS[plan.reduction]).flag(plan.normalizer !== null);
  return call
    .numberOrTyped(plan.normalizer ?? 0)
    .number(plan.emptyMean)
    .numberOrTyped(plan.gradOutput);
}

function loss(call: Call, plan: LossPlan<Memory>): Call {
  return reduction(call.dtype(plan.dtype), plan).memory(plan.loss).memory(plan.grad);
}

function classLayout(call: Call, plan: ClassLayout): Call {
  return call.number(plan.outer).number(plan.classes).number(plan.inner);
}

function classLoss(
  call: Call,
  plan: ClassLossPlan<Memory> & { input: Memory | null; labels: Typed<Memory> | null },
): Call {
  classLayout(loss(call, plan), plan).memory(plan.input).memory(plan.weight).memory(plan.totalWeight);
  return call.typed(plan.labels).number(plan.ignoreIndex);
}

function matrix(call: Call, plan: MatrixPlan<Memory> & { out: Memory }, input: Memory): Call {
  call.dtype(plan.dtype).number(plan.batch).number(plan.n).flag(plan.upper);
  return call.memory(plan.info).memory(input).memory(plan.out);
}

function gatherAxes(call: Call, axes: readonly GatherAxis[]): Call {
  call.number(axes.length);
  for (const { size, stride } of axes) call.number(size).number(stride);
  return call;
}

function matmulOperand(call: Call, operand: MatmulOperand<Memory>): Call {
  return call.memory(operand.memory).flag(operand.adjoint).number(TRIANGLES[operand.triangle]);
}

function multivariate(call: Call, plan: MultivariateLayout): Call {
  return call.dtype(plan.dtype).number(plan.groups).number(plan.n).number(plan.columns);
}

/** Each writes its plan in the order that the C++ function of its name, in snake case, reads it. */
const WRITERS: { [K in KernelName]: (call: Call, plan: Plans<Memory>[K]) => unknown } = {
  nllLoss: classLoss,
  crossEntropy: (call, plan) => classLoss(call, plan).typed(plan.probabilities).number(plan.labelSmoothing),
  logSoftmax: (call, plan) => classLayout(call.dtype(plan.dtype), plan).memory(plan.input).memory(plan.out),
  logSoftmaxBackward(call, plan) {
    classLayout(call.dtype(plan.dtype), plan).memory(plan.gradOutput).memory(plan.output).memory(plan.out);
  },
  focalLoss(call, plan) {
    loss(call, plan).number(plan.rows).number(plan.columns).memory(plan.input).typed(plan.targets);
    call.typed(plan.labels).number(plan.numClasses).number(plan.ignoreIndex).number(plan.backgroundIndex);
    call
      .number(plan.positiveWeight)
      .number(plan.negativeWeight)
      .number(plan.gamma)
      .number(plan.labelSmoothing);
  },
  gaussianNllLoss(call, plan) {
    loss(call, plan).number(plan.size).memory(plan.input).memory(plan.target);
    call.numberOrTyped(plan.variance).number(plan.varianceSize).number(plan.eps).number(plan.constant);
    call.memory(plan.gradVariance).number(plan.axes.length);
    for (const axis of plan.axes)
      call.number(axis.size).number(axis.targetStride).number(axis.varianceStride);
  },
  cholesky: (call, plan) => matrix(call, plan, plan.matrix).number(plan.jitter),
  choleskyInverse: (call, plan) => matrix(call, plan, plan.factor),
  choleskySolve(call, plan) {
    matrix(call, plan, plan.factor)
      .flag(plan.passes !== 'adjoint')
      .flag(plan.passes !== 'forward');
    call.memory(plan.rhs).number(plan.columns);
  },
  convert: (call, plan) => call.number(plan.size).typed(plan.from).typed(plan.to),
  gather(call, plan) {
    gatherAxes(call.dtype(plan.dtype), plan.axes);
    gatherAxes(call, plan.summed).memory(plan.input).memory(plan.out);
  },
  matmul(call, plan) {
    call.dtype(plan.dtype).number(plan.batch).number(plan.rows).number(plan.columns).number(plan.depth);
    matmulOperand(call, plan.left);
    matmulOperand(call, plan.right).flag(plan.accumulate).number(TRIANGLES[plan.needed]).memory(plan.out);
  },
  blend(call, plan) {
    call.dtype(plan.dtype).number(plan.batch).number(plan.n);
    for (const [own, mirrored] of [plan.lower, plan.diagonal, plan.upper]) call.number(own).number(mirrored);
    call.memory(plan.info).memory(plan.input).memory(plan.out);
  },
  multivariateResidual: (call, plan) =>
    multivariate(call, plan).memory(plan.input).memory(plan.target).memory(plan.out),
  multivariateLoss(call, plan) {
    reduction(multivariate(call, plan), plan).memory(plan.factor).memory(plan.whitened);
    call.number(plan.constant).memory(plan.loss);
  },
  multivariateGradient: (call, plan) =>
    reduction(multivariate(call, plan), plan).memory(plan.solved).memory(plan.out),
  multivariateCovarianceGradient(call, plan) {
    reduction(multivariate(call, plan), plan).memory(plan.outer).memory(plan.solved).memory(plan.out);
  },
};

/** A call names its kernel by its place here. */
export const KERNEL_NAMES = Object.keys(WRITERS) as KernelName[];

export function createKernels(call: Call): Kernels<Memory> {
  const bind = <K extends KernelName>(name: K, index: number): [K, Kernel<Memory, K>] => {
    const write = WRITERS[name];
    return [
      name,
      (plan, scratch) => {
        write(call.begin(index), plan);
        return call.run(scratch);
      },
    ];
  };
  return Object.fromEntries(KERNEL_NAMES.map(bind)) as Kernels<Memory>;
}
