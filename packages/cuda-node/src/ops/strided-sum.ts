import type { StridedAxis, StridedSumPlan } from '@loglik/core/backend';
import type { Pointer } from '../device/addon.js';
import type { Gpu } from '../device/gpu.js';
import { type Axis1, kernels } from '../generated/arguments.js';
import { axesOf } from './arithmetic.js';

const axisArguments = ({ size, stride }: StridedAxis): Axis1 => ({ size, strides: [stride] });

export function stridedSum(gpu: Gpu, plan: StridedSumPlan<Pointer>): void {
  const { dtype, input, out, accumulate } = plan;
  const axes = axesOf(plan.axes.map(axisArguments));
  const summed = axesOf(plan.summed.map(axisArguments));
  const lanes = summed.size >= 32 && axes.size < 64 * gpu.multiprocessors ? 32 : 1;
  gpu
    .load(kernels.stridedSum, dtype)
    .launch({ axes, summed, input, out, accumulate, lanes }, (axes.size * lanes) / 256, 256);
}
