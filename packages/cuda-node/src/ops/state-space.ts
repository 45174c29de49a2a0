import { type AnySeriesPlan, divisorOf, type Scratch, segmentSteps, seriesTask } from '@loglik/core/backend';
import type { Pointer } from '../device/addon.js';
import { faultPointer } from '../device/faults.js';
import type { Gpu } from '../device/gpu.js';
import { kernels } from '../generated/arguments.js';
import { clamp, roundUp } from './arithmetic.js';
import { lossBlocks, reductionArguments } from './loss.js';

/** The threads of these kernels for which a multiprocessor has registers. */
const RESIDENT_THREADS = { inThread: 256, inBlock: 512 };
const THREAD_TEAM_BLOCK = 64;

/** The doubles of a `KalmanSteps` in kernels/series/kalman-steps.cuh. Those of the adjoint come last. */
function matricesSize(m: number, p: number, goesBack: boolean): number {
  const [state, seen] = [m | 1, p | 1];
  const forward = (4 * m + 3 + 4 * p) * state + (4 * p + 4) * seen;
  return forward + (goesBack ? (3 * m + 2 + p) * state + (p + 1) * seen : 0);
}

/** Serves the loss, the filter and the smoother. */
export function stateSpace(gpu: Gpu, plan: AnySeriesPlan<Pointer>, scratch: Scratch<Pointer>): void {
  const { task, pass, estimates, gradients } = seriesTask(plan);
  const { batch, steps, states: m, width: p, operands, info } = plan;
  const { first, count, burnIn, constant } = pass;
  const { tuning, multiprocessors } = gpu;
  const goesBack = task === 'gradients' || task === 'smoother';
  const isInThread = m <= tuning.maxThreadStates && p <= 2;
  const size = isInThread ? 0 : matricesSize(m, p, goesBack);
  const isOnChip = 8 * size <= Math.min(gpu.sharedBytes, tuning.maxSeriesSharedBytes);
  const threads = isInThread ? THREAD_TEAM_BLOCK : clamp(Math.max(32 * Math.ceil(Math.max(m, p) / 16) ** 2, roundUp(p, 32)), 32, 256);
  const byRegisters = RESIDENT_THREADS[isInThread ? 'inThread' : 'inBlock'] / threads;
  const resident = Math.floor(isOnChip ? Math.min(byRegisters, gpu.sharedBytes / (8 * size)) : 1);
  const most = goesBack || !isOnChip ? resident * multiprocessors : Infinity;
  const blocks = lossBlocks(gpu, isInThread ? Math.ceil(count / threads) : count, most);
  const workers = isInThread ? blocks * threads : blocks;

  const stateSize = (m * (m + 3)) / 2;
  const recordSize = stateSize + (isInThread ? 0 : p * m + (p * (p + 3)) / 2);
  const segment = segmentSteps(steps || 1, 8 * workers * recordSize, tuning.seriesBytes);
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
    matricesSize: size,
    matrices: isOnChip ? null : scratch(8 * blocks * size),
  };
  const kernel = isInThread
    ? gpu.load(kernels.seriesInThread, task, 10 * m + p)
    : gpu.load(isOnChip ? kernels.seriesInBlock : kernels.seriesOffChip, task);
  kernel.launch(args, blocks, threads, isOnChip ? 8 * size : 0);
}
