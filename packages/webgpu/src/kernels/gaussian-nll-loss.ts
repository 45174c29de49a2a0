import type { GaussianNllLossPlan, Typed } from '@loglik/core/backend';
import type { Memory } from '../device/memory.js';
import { inputLayout, resultLayout } from '../shader/layout.js';
import type { Gpu } from './context.js';
import { convert } from './convert.js';
import { sumSlices } from './gather.js';
import groupedShader from './gaussian-nll-loss-grouped.wgsl';
import flatShader from './gaussian-nll-loss.wgsl';
import {
  allocatePartials,
  finishLoss,
  movesQuads,
  reducedLoss,
  runFlatLoss,
  scaling,
  unreducedLoss,
} from './loss.js';
import { packAxes, planStridedSum, type Axis } from './strided-sum.js';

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

/** In the input's order. The variance's gradient, if any, is one a cell or a single sum. */
function runFlat(gpu: Gpu, plan: Plan): void {
  const { dtype, size, varianceSize, eps, constant, fault } = plan;
  const variance = typeof plan.variance === 'number' ? null : plan.variance;
  const gradVariance = variance && plan.gradVariance && { memory: plan.gradVariance, dtype: variance.dtype };
  const axes = axesOf(plan);
  const isTargetDense = axes.every(
    ([length, stride, targetStride]) => length === 1 || stride === targetStride,
  );
  const layout = varianceSize === 1 ? 'single' : varianceSize === size ? 'dense' : 'strided';
  const isDense = layout === 'dense';
  const asQuads = movesQuads(
    plan,
    size,
    isTargetDense ? plan.target : null,
    ...(isDense ? [variance, gradVariance] : []),
  );

  const summed = runFlatLoss(
    gpu,
    flatShader,
    plan,
    { size, count: size, asQuads },
    {
      constants: {
        targets: inputLayout(dtype, asQuads && isTargetDense),
        variance: layout === 'single' ? undefined : inputLayout(dtype, asQuads && isDense),
        gradVariance: isDense && gradVariance ? resultLayout(dtype, asQuads) : undefined,
        DENSE_TARGET: isTargetDense,
        VARIANCE: layout,
        AXES: isTargetDense && layout !== 'strided' ? 0 : axes.length,
      },
      reads: { targets: plan.target, variance },
      writes: { gradVariance: isDense ? gradVariance : null },
      params: { axes: packAxes(axes), eps, constant, hostVariance: variance ? 0 : (plan.variance as number) },
    },
  );
  const finish = (totalWeight: Memory | null): void =>
    finishLoss(gpu, plan, [summed], {
      count: size,
      loss: reducedLoss(plan),
      totalWeight,
      fault,
      suspects: variance,
    });
  if (gradVariance && layout === 'single') throughFloat32(gpu, gradVariance, 1, finish);
  else finish(null);
}

/** In the variance's order: a team visits the cells that one variance serves, and sums its gradient on the way. */
function runGrouped(gpu: Gpu, plan: Plan, variance: Typed<Memory>): void {
  const { dtype, size, varianceSize, input, grad, gradVariance, eps, constant, fault } = plan;
  const axes = axesOf(plan);
  const kept: Axis[] = size === 0 ? [[varianceSize, 0, 0, 1]] : axes.filter((axis) => axis[3] !== 0);
  const summed: Axis[] = size === 0 ? [[0, 0, 0, 0]] : axes.filter((axis) => axis[3] === 0);
  const grid = planStridedSum(gpu, kept, summed);
  const { groups, outputs, segments } = grid;
  const partials = allocatePartials(gpu, groups);
  const isSplit = segments > 1;
  const sums = gradVariance && isSplit ? gpu.scratch(4 * segments * outputs) : gradVariance;
  gpu.run(groupedShader, grid, scaling(plan, size), {
    constants: {
      input: inputLayout(dtype, false),
      targets: inputLayout(dtype, false),
      grad: resultLayout(dtype, false),
      sums: resultLayout(isSplit ? 'float32' : variance.dtype, false),
      UNREDUCED: plan.reduction === 'none',
    },
    reads: { input, targets: plan.target, variance },
    writes: { grad, sums, loss: unreducedLoss(plan), partials: partials?.memory ?? null },
    params: { eps, constant },
  });
  if (gradVariance && sums && isSplit) {
    const to = { memory: gradVariance, dtype: variance.dtype };
    throughFloat32(gpu, to, outputs, (out) => sumSlices(gpu, sums, segments, outputs, out));
  }
  finishLoss(gpu, plan, [partials], {
    count: size,
    loss: reducedLoss(plan),
    fault,
    suspects: variance,
  });
}

export function gaussianNllLoss(gpu: Gpu, plan: Plan): void {
  const { size, variance, varianceSize } = plan;
  const sumsMany = plan.gradVariance !== null && varianceSize > 1 && varianceSize < size;
  if (typeof variance !== 'number' && (sumsMany || size === 0)) runGrouped(gpu, plan, variance);
  else runFlat(gpu, plan);
}
