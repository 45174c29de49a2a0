import { BYTES_PER_ELEMENT, type GaussianNllLossPlan, type Scratch } from '@loglik/core/backend';
import type { Pointer } from '../addon.js';
import { clamp, type Gpu } from '../gpu.js';
import type { Parameters } from '../parameters.js';
import { fixedDivisor, lossBlocks, teamLanes, writeReduction } from './loss.js';

const THREADS = 256;

type Plan = GaussianNllLossPlan<Pointer>;

function prepare(gpu: Gpu, name: string, plan: Plan): Parameters {
  const { variance } = plan;
  return writeReduction(
    gpu,
    gpu.prepare('gaussian-nll-loss', name, plan.dtype),
    plan,
    fixedDivisor(plan, plan.size),
  )
    .pointer(plan.input)
    .pointer(plan.target)
    .pointer(plan.grad)
    .typed(variance)
    .pointer(plan.gradVariance)
    .real(typeof variance === 'number' ? variance : 0)
    .real(plan.eps)
    .real(plan.constant);
}

/** Each axis as its size and the input's and target's strides: those along which the variance moves, and the rest. */
function splitAxes({ axes, size, varianceSize }: Plan): [kept: number[][], summed: number[][]] {
  if (size === 0) return [[[varianceSize, 0, 0]], [[0, 0, 0]]];
  const kept: number[][] = [];
  const summed: number[][] = [];
  let stride = size;
  for (const axis of axes) {
    stride /= axis.size;
    (axis.varianceStride ? kept : summed).push([axis.size, stride, axis.targetStride]);
  }
  return [kept, summed];
}

function broadcast(gpu: Gpu, plan: Plan, scratch: Scratch<Pointer>): void {
  const { varianceSize } = plan;
  const [kept, summed] = splitAxes(plan);
  const terms = plan.size && plan.size / varianceSize;
  const lanesAreAdjacent = plan.axes.at(-1)!.varianceStride === 0;
  const lanes = teamLanes(varianceSize, terms, lanesAreAdjacent);
  const groups = Math.ceil((varianceSize * lanes) / THREADS);
  const filling = Math.ceil((16 * gpu.multiprocessors) / (groups || 1));
  const splits = clamp(Math.floor(terms / (lanes * gpu.tuning.minGaussianSplit)), 1, filling);
  const partials = splits > 1 && plan.gradVariance !== null ? scratch(8 * varianceSize * splits) : null;
  const launch = (name: string, blocks: number): void => {
    prepare(gpu, name, plan)
      .int(lanes)
      .int(lanesAreAdjacent)
      .axes(kept, 2)
      .axes(summed, 2)
      .int(splits)
      .pointer(partials);
    gpu.launch(blocks, THREADS);
  };
  launch('gaussianBroadcast', lossBlocks(gpu, groups * splits));
  if (partials !== null) launch('gaussianMergeSplits', (varianceSize * 32) / THREADS);
}

export function gaussianNllLoss(gpu: Gpu, plan: Plan, scratch: Scratch<Pointer>): void {
  const { axes, size } = plan;
  const { targetStride, varianceStride } = axes[0]!;
  if (size === 0 || axes.length > 1 || (targetStride === 0 && size > 1)) return broadcast(gpu, plan, scratch);
  prepare(gpu, varianceStride ? 'gaussianElementwise' : 'gaussianOneVariance', plan).int(size);
  const bytes = BYTES_PER_ELEMENT[plan.dtype];
  gpu.launch(lossBlocks(gpu, (size * bytes) / (16 * THREADS * (bytes === 4 ? 2 : 1))), THREADS);
}
