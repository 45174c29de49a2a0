import { BYTES_PER_ELEMENT, computeDtype, divisorOf, type KlDivergencePlan } from '@loglik/core/backend';
import type { Pointer } from '../device/addon.js';
import type { Gpu } from '../device/gpu.js';
import { kernels } from '../generated/arguments.js';
import { checkClasses, classLabels, labelDivisor } from './labels.js';
import { reductionArguments } from './loss.js';
import { launchRows, scheduleLong } from './row-reduction.js';

const IGNORED_TOKEN = -1;

export function klDivergence(gpu: Gpu, plan: KlDivergencePlan<Pointer>): void {
  const { dtype, positions, classes, input, target, grad } = plan;
  checkClasses(classes, positions);
  const kept = plan.labels === null ? null : ({ memory: plan.labels, dtype: 'int32' } as const);
  const labels = classLabels(
    { outer: positions, classes: 1, inner: 1, ignoreIndex: IGNORED_TOKEN, weight: null },
    kept,
  );
  const divisor = kept ? labelDivisor(gpu, plan, labels) : divisorOf(plan, positions);
  const isAlike = target.dtype === dtype;
  const bytes = BYTES_PER_ELEMENT[dtype];
  const extraBytes = isAlike ? bytes : BYTES_PER_ELEMENT[computeDtype(dtype)];
  // A row that starts within a pack touches up to two more than it fills.
  const touched = (classes * bytes) % 16 === 0 ? classes : classes + 32 / bytes;
  const footprint = { bytes, extraBytes, hasSoftTargets: false };
  // It is bound by its arithmetic, so each thread's merges and each block's start are spread over more packs.
  const shares = {
    leastLanes: 1,
    packsPerThread: 2 * gpu.tuning.packsPerThread,
    mostBlocks: 32 * gpu.multiprocessors,
  };
  const schedule = scheduleLong(gpu, { outer: positions, classes: touched, inner: 1 }, footprint, shares);
  launchRows(gpu, isAlike ? kernels.klDivergence : kernels.klDivergenceMixed, dtype, schedule, {
    layout: { ...schedule.layout, classes },
    reduction: reductionArguments(gpu, plan, divisor),
    labels,
    input,
    target,
    grad,
    rate: 1 / plan.temperature,
  });
}
