import { type AnySeriesPlan, divisorOf, type Scratch, segmentSteps, seriesTask } from '@loglik/core/backend';
import type { Pointer } from '../device/addon.js';
import { faultPointer } from '../device/faults.js';
import type { Gpu } from '../device/gpu.js';
import { type Kernel, kernels, type StateSpaceArguments } from '../generated/arguments.js';
import { roundUp } from './arithmetic.js';
import { lossBlocks, reductionArguments } from './loss.js';

/** The doubles of a `KalmanSteps` in kernels/series/kalman-steps.cuh. Those of the adjoint come last. */
function matricesSize(m: number, p: number, goesBack: boolean): number {
  const [state, seen] = [m | 1, p | 1];
  const forward = (4 * m + 3 + 4 * p) * state + (4 * p + 4) * seen;
  return forward + (goesBack ? (3 * m + 2 + p) * state + (p + 1) * seen : 0);
}

/** A mean, and the lower triangle of a covariance. */
const stateSizeOf = (m: number): number => (m * (m + 3)) / 2;

/** Of the model's gradients. */
const sumsSize = (m: number, p: number): number => m * (2 * m + p + 1) + p * p;

/** Who works on a series. */
interface Team {
  kernel: Kernel<StateSpaceArguments>;
  /** In the kernel's symbol. */
  size?: number;
  threads: number;
  seriesPerBlock: number;
  /** The blocks that a multiprocessor runs at once. */
  resident: number;
  onChip?: number;
  offChip?: number;
}

function chooseTeam(
  { tuning, architecture, sharedBytes }: Gpu,
  m: number,
  p: number,
  task: string,
  goesBack: boolean,
): Team {
  if (m <= tuning.maxThreadStates && p <= 2)
    return {
      kernel: kernels.seriesInThread,
      size: 10 * m + p,
      threads: 64,
      seriesPerBlock: 64,
      resident: 4,
      onChip: 64 * (stateSizeOf(m) + (m === 4 && task === 'gradients' ? sumsSize(m, p) : 0)),
    };
  if (m <= tuning.maxWarpStates && p === 1 && architecture >= 80)
    return { kernel: kernels.seriesInWarp, threads: 32, seriesPerBlock: 1, resident: 8 };
  // A warp for each tile of a product.
  const threads = Math.min(32 * Math.ceil(Math.max(m, p) / 16) ** 2, 256);
  const size = matricesSize(m, p, goesBack);
  if (8 * size > Math.min(sharedBytes, tuning.maxSeriesSharedBytes))
    return { kernel: kernels.seriesOffChip, threads, seriesPerBlock: 1, resident: 1, offChip: size };
  const resident = Math.floor(Math.min(512 / threads, sharedBytes / (8 * size)));
  return { kernel: kernels.seriesInBlock, threads, seriesPerBlock: 1, resident, onChip: size };
}

/** Serves the loss, the filter and the smoother. */
export function stateSpace(gpu: Gpu, plan: AnySeriesPlan<Pointer>, scratch: Scratch<Pointer>): void {
  const { task, pass, estimates, gradients } = seriesTask(plan);
  const { batch, steps, states: m, width: p, operands, info } = plan;
  const { first, count, burnIn, constant } = pass;
  const goesBack = task === 'gradients' || task === 'smoother';
  const {
    kernel,
    size,
    threads,
    seriesPerBlock,
    resident,
    onChip = 0,
    offChip = 0,
  } = chooseTeam(gpu, m, p, task, goesBack);
  // Each worker that is launched takes scratch memory, unless it keeps nothing.
  const most = goesBack || offChip ? resident * gpu.multiprocessors : Infinity;
  const blocks = lossBlocks(gpu, Math.ceil(count / seriesPerBlock), most);
  const workers = Math.min(blocks * seriesPerBlock, roundUp(count || 1, Math.min(seriesPerBlock, 32)));

  const stateSize = stateSizeOf(m);
  const recordSize = stateSize + (seriesPerBlock > 1 ? 0 : p * m + (p * (p + 3)) / 2);
  const segment = segmentSteps(steps || 1, 8 * workers * recordSize, gpu.tuning.seriesBytes);
  const keptSize = goesBack ? segment * recordSize + Math.floor(steps / segment) * stateSize : 0;
  const args = {
    first,
    count,
    steps,
    burnIn,
    states: m,
    width: p,
    isFloat: plan.dtype === 'float32',
    varies: Object.values(operands).some((operand) => operand !== operands.series && operand.stepStride > 0),
    constant,
    operands,
    gradients,
    estimates,
    reduction: { ...reductionArguments(gpu, pass, divisorOf(pass, batch)), fault: faultPointer(plan.fault) },
    info,
    segment,
    keptSize,
    kept: goesBack ? scratch(8 * workers * keptSize) : null,
    matricesSize: offChip,
    matrices: offChip ? scratch(8 * blocks * offChip) : null,
  };
  gpu.load(kernel, task, size).launchSpread(args, blocks, threads, 8 * onChip);
}
