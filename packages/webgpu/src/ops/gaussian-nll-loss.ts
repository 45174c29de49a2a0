import type { GaussianNllLossPlan, Typed } from '@loglik/core/backend';
import type { Memory } from '../device/memory.js';
import { shaders, type GaussianArguments } from '../generated/shaders.js';
import type { Gpu } from './context.js';
import { convert } from './convert.js';
import { planElementwise } from './elementwise-operands.js';
import { allocatePartials, finishLoss, reducedLoss, scaleOf, unreducedLoss } from './loss.js';
import { operand, tensor } from './operands.js';
import { packAxes, planSegmentedSum, type Axis } from './segmented-sum.js';
import { sumRows } from './strided-sum.js';

type Plan = GaussianNllLossPlan<Memory>;

/** With the strides of the input, the target and the variance. */
function axesOf({ axes }: Plan): Axis[] {
  return axes.map(({ size, targetStride, varianceStride }, at) => {
    const stride = axes.slice(at + 1).reduce((product, axis) => product * axis.size, 1);
    return [size, stride, targetStride, varianceStride];
  });
}

/** Gives `write` a place for `size` float32 sums, which end up in `to`. */
function throughFloat32(gpu: Gpu, to: Typed<Memory>, size: number, write: (sums: Memory) => void): void {
  if (to.dtype === 'float32') return write(to.memory);
  const memory = gpu.scratch(4 * size);
  write(memory);
  convert(gpu, { size, from: { memory, dtype: 'float32' }, to });
}

function gaussianOf({ isLogVariance = false, eps, constant }: Plan): GaussianArguments {
  return { isLog: isLogVariance, eps, constant };
}

function runFlat(gpu: Gpu, plan: Plan): void {
  const { dtype, size, target, varianceSize, gradVariance, fault } = plan;
  const variance = typeof plan.variance === 'number' ? null : plan.variance;
  const axes = axesOf(plan);
  const denseTarget = axes.every(([length, stride, targetStride]) => length === 1 || stride === targetStride);
  const variances = varianceSize === 1 ? null : variance;
  const denseVariance = variances !== null && varianceSize === size;
  const isStrided = !denseTarget || (variances !== null && !denseVariance);
  const { groups, asQuads, partials, elementwiseOperands } = planElementwise(gpu, plan, size, size, [
    denseTarget ? target : null,
    denseVariance ? variances.memory : null,
    denseVariance ? gradVariance : null,
  ]);
  gpu.run(shaders.gaussianNllLoss, groups, {
    elementwiseOperands,
    gaussian: gaussianOf(plan),
    targets: tensor(target, dtype, asQuads && denseTarget),
    denseTarget,
    sharedVariance: variances ? null : operand(variance),
    hostVariance: typeof plan.variance === 'number' ? plan.variance : 0,
    variance: variances && tensor(variances.memory, dtype, asQuads && denseVariance),
    denseVariance,
    gradVariance: denseVariance && gradVariance ? tensor(gradVariance, dtype, asQuads) : null,
    axes: isStrided ? packAxes(axes) : null,
    axisCount: isStrided ? axes.length : 0,
  });
  // A shared variance's gradient is summed in the place of the total weight.
  const finish = (totalWeight: Memory | null): void =>
    finishLoss(gpu, plan, [partials], {
      count: size,
      loss: reducedLoss(plan),
      totalWeight,
      fault,
      suspects: variance,
    });
  if (variance && gradVariance && varianceSize === 1)
    throughFloat32(gpu, { memory: gradVariance, dtype: variance.dtype }, 1, finish);
  else finish(null);
}

function runGrouped(gpu: Gpu, plan: Plan, variance: Typed<Memory>): void {
  const { dtype, size, varianceSize, gradVariance, fault } = plan;
  const axes = axesOf(plan);
  const movesVariance = ([, , , varianceStride]: Axis): boolean => varianceStride !== 0;
  const outputAxes: Axis[] = size === 0 ? [[varianceSize, 0, 0, 1]] : axes.filter(movesVariance);
  const summedAxes: Axis[] = size === 0 ? [[0, 0, 0, 0]] : axes.filter((axis) => !movesVariance(axis));
  const { groups, segmentedSum } = planSegmentedSum(gpu, outputAxes, summedAxes);
  const { outputs, segments } = segmentedSum;
  const partials = allocatePartials(gpu, groups);
  const isSplit = segments > 1;
  const sums = gradVariance && isSplit ? gpu.scratch(4 * segments * outputs) : gradVariance;
  gpu.run(shaders.gaussianNllLossGrouped, groups, {
    segmentedSum,
    gaussian: gaussianOf(plan),
    scale: scaleOf(plan, plan.reduction === 'none' ? null : size),
    input: tensor(plan.input, dtype, false),
    targets: tensor(plan.target, dtype, false),
    variance,
    grad: tensor(plan.grad, dtype, false),
    sums: tensor(sums, isSplit ? 'float32' : variance.dtype, false),
    loss: unreducedLoss(plan),
    partials: partials?.memory ?? null,
  });
  if (gradVariance && sums && isSplit) {
    const to = { memory: gradVariance, dtype: variance.dtype };
    throughFloat32(gpu, to, outputs, (out) => sumRows(gpu, sums, segments, outputs, out));
  }
  finishLoss(gpu, plan, [partials], { count: size, loss: reducedLoss(plan), fault, suspects: variance });
}

export function gaussianNllLoss(gpu: Gpu, plan: Plan): void {
  const { size, variance, varianceSize } = plan;
  const sumsMany = plan.gradVariance !== null && varianceSize > 1 && varianceSize < size;
  if (typeof variance !== 'number' && (sumsMany || size === 0)) runGrouped(gpu, plan, variance);
  else runFlat(gpu, plan);
}
