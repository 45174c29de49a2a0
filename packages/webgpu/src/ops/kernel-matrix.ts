import type { KernelMatrixPlan } from '@loglik/core/backend';
import { ceilDiv } from '../arithmetic.js';
import type { Memory } from '../device/memory.js';
import { shaders, type KernelTreeArguments } from '../generated/shaders.js';
import type { Gpu } from './context.js';

const TILE = 32;

export function treeOf(
  plan: Omit<KernelMatrixPlan<Memory>, 'dtype' | 'out'>,
  isLower: boolean,
): KernelTreeArguments {
  const { batch, rows, columns, features, a, b, kernel } = plan;
  const sets = [a.offset, a.batchStride, b.offset, b.batchStride];
  return {
    ...kernel,
    a: a.memory,
    b: b.memory,
    isLower,
    isOneLeaf: kernel.leaves === 1,
    sets,
    batch,
    rows,
    columns,
    features,
  };
}

export function tilesOf({ batch, rows, columns, isLower }: KernelTreeArguments): number {
  const down = ceilDiv(rows, TILE);
  return batch * down * (isLower ? (down + 1) / 2 : ceilDiv(columns, TILE));
}

export function kernelMatrix(gpu: Gpu, plan: KernelMatrixPlan<Memory>): void {
  const kernelTree = treeOf(plan, false);
  gpu.run(shaders.kernelMatrix, tilesOf(kernelTree), {
    kernelTree,
    noise: null,
    noiseStride: 0,
    out: plan.out,
  });
}
