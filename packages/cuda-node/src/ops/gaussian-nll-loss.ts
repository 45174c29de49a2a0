import { BYTES_PER_ELEMENT, divisorOf, type GaussianNllLossPlan, type Scratch } from '@loglik/core/backend';
import type { Pointer } from '../device/addon.js';
import type { Gpu } from '../device/gpu.js';
import { type Axis2, type Gaussian, kernels } from '../generated/arguments.js';
import { axesOf, clamp } from './arithmetic.js';
import { chooseTeams, lossBlocks, reductionArguments, tensorOrAbsent } from './loss.js';

const THREADS = 256;

type Plan = GaussianNllLossPlan<Pointer>;

const PLAIN = {
  oneVariance: kernels.gaussianOneVariance,
  elementwise: kernels.gaussianElementwise,
  broadcast: kernels.gaussianBroadcast,
};
const LOG = {
  oneVariance: kernels.gaussianLogOneVariance,
  elementwise: kernels.gaussianLogElementwise,
  broadcast: kernels.gaussianLogBroadcast,
};

const formOf = (plan: Plan) => (plan.isLogVariance ? LOG : PLAIN);

function commonArguments(gpu: Gpu, plan: Plan): Gaussian {
  const { variance } = plan;
  return {
    reduction: reductionArguments(gpu, plan, divisorOf(plan, plan.size)),
    input: plan.input,
    target: plan.target,
    grad: plan.grad,
    variance: tensorOrAbsent(variance),
    gradVariance: plan.gradVariance,
    varianceValue: typeof variance === 'number' ? variance : 0,
    eps: plan.eps,
    constant: plan.constant,
  };
}

/** The axes along which the variance moves, and the rest, each with the input's and the target's strides. */
function splitAxes({ axes, size, varianceSize }: Plan): [varying: Axis2[], summed: Axis2[]] {
  if (size === 0) return [[{ size: varianceSize, strides: [0, 0] }], [{ size: 0, strides: [0, 0] }]];
  const varying: Axis2[] = [];
  const summed: Axis2[] = [];
  let stride = size;
  for (const axis of axes) {
    stride /= axis.size;
    (axis.varianceStride ? varying : summed).push({ size: axis.size, strides: [stride, axis.targetStride] });
  }
  return [varying, summed];
}

function broadcast(gpu: Gpu, plan: Plan, scratch: Scratch<Pointer>): void {
  const { dtype, varianceSize } = plan;
  const [varying, summed] = splitAxes(plan);
  const terms = plan.size && plan.size / varianceSize;
  const teams = chooseTeams(varianceSize, terms, plan.axes.at(-1)!.varianceStride === 0);
  const groups = Math.ceil((varianceSize * teams.lanes) / THREADS);
  const filling = Math.ceil((16 * gpu.multiprocessors) / (groups || 1));
  const splits = clamp(Math.floor(terms / (teams.lanes * gpu.tuning.minGaussianSplit)), 1, filling);
  const partials = splits > 1 && plan.gradVariance !== null ? scratch(8 * varianceSize * splits) : null;
  const args = {
    common: commonArguments(gpu, plan),
    teams,
    varying: axesOf(varying),
    summed: axesOf(summed),
    splits,
    partials,
  };
  gpu.load(formOf(plan).broadcast, dtype).launch(args, lossBlocks(gpu, groups * splits), THREADS);
  if (partials !== null)
    gpu.load(kernels.gaussianMergeSplits, dtype).launch(args, (varianceSize * 32) / THREADS, THREADS);
}

export function gaussianNllLoss(gpu: Gpu, plan: Plan, scratch: Scratch<Pointer>): void {
  const { dtype, axes, size } = plan;
  const { targetStride, varianceStride } = axes[0]!;
  if (size === 0 || axes.length > 1 || (targetStride === 0 && size > 1)) return broadcast(gpu, plan, scratch);
  const bytes = BYTES_PER_ELEMENT[dtype];
  const blocks = lossBlocks(gpu, (size * bytes) / (16 * THREADS * (bytes === 4 ? 2 : 1)));
  const kernel = varianceStride ? formOf(plan).elementwise : formOf(plan).oneVariance;
  gpu.load(kernel, dtype).launch({ common: commonArguments(gpu, plan), size }, blocks, THREADS);
}
