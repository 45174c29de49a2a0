import {
  type AnySeriesPlan,
  type ModelName,
  segmentSteps,
  seriesTask,
  type SeriesTask,
  walkSegments,
} from '@loglik/core/backend';
import { ceilDiv, clamp, powerOfTwoAbove } from '../arithmetic.js';
import { NONE, THREADS } from '../device/limits.js';
import type { Memory } from '../device/memory.js';
import { shaders, type SeriesTeamArguments } from '../generated/shaders.js';
import { loopingGroups, type Gpu } from './context.js';
import { allocatePartials, finishLoss, reducedLoss, termScales, unreducedLoss } from './loss.js';
import { matrixFaultOf } from './matrix.js';
import { MODEL_NAMES, PackedModel } from './packed-model.js';

type Plan = AnySeriesPlan<Memory>;
type Task = SeriesTask<Memory>;

const SMALL_TEAM = 64;
/** The multiplications of one worker that a dispatch aims at, so that none outlasts a watchdog. */
const DISPATCH_WORK = 2 ** 22;
/** What a step's loads and barriers are taken to cost, in the same unit. */
const STEP_WORK = 256;

/** The floats of kernels/series/kalman-steps.wgsl. */
const matricesSize = (m: number, p: number): number => m * (9 * m + 5 + 6 * p) + p * (6 * p + 4);

function chooseTeam({ tuning }: Gpu, { states: m, width: p }: Plan) {
  const size = matricesSize(m, p);
  if (m <= tuning.threadStates && p <= 2)
    return {
      matrices: 'inRegisters',
      threads: SMALL_TEAM,
      members: 1,
      constantStates: m,
      constantWidth: p,
      capacity: size,
    } as const;
  const threads = Math.max(m, p) <= 8 ? SMALL_TEAM : THREADS;
  const isOnChip = 4 * size <= tuning.sharedBytes;
  const capacity = isOnChip ? Math.min(Math.max(powerOfTwoAbove(size), 1024), tuning.sharedBytes / 4) : 0;
  return {
    matrices: isOnChip ? 'onChip' : 'offChip',
    threads,
    members: threads,
    constantStates: 0,
    constantWidth: 0,
    capacity,
  } as const;
}

/** Shares out the series and their steps, within the budget for what the workers keep. */
function schedule(
  gpu: Gpu,
  plan: Plan,
  count: number,
  goesBack: boolean,
): { team: SeriesTeamArguments; segment: number; members: number } {
  const { states: m, width: p } = plan;
  const steps = plan.steps || 1;
  const { members, ...team } = chooseTeam(gpu, plan);
  const stateSize = m * (m + 1);
  const recordSize = goesBack ? stateSize + p * (m + 1 + p) : 0;
  const mostSteps = ceilDiv(DISPATCH_WORK, STEP_WORK + (10 * Math.max(m, p) ** 3) / members);
  const keptSize = (segment: number): number =>
    segment * recordSize +
    (1 + (goesBack ? ceilDiv(steps, segment) : 1)) * stateSize +
    (team.matrices === 'offChip' ? matricesSize(m, p) : 0);
  const budget = gpu.tuning.latticeBytes / 4;
  const workers = clamp(Math.floor(budget / keptSize(segmentSteps(steps, 1, 0))), 1, count);
  const fitting = segmentSteps(
    steps,
    workers * recordSize,
    Math.min(budget / 2, mostSteps * workers * recordSize),
  );
  const segment = goesBack ? fitting : Math.min(steps, mostSteps);
  const kept = gpu.scratch(4 * workers * keptSize(segment));
  return {
    team: { ...team, states: m, width: p, workers, kept, keptSize: keptSize(segment) },
    segment,
    members,
  };
}

function reportOutcomes(gpu: Gpu, plan: Plan, { pass }: Task, results: Memory): void {
  const { count } = pass;
  const groups = loopingGroups(count, THREADS, gpu.tuning.maxGroups);
  const partials = reducedLoss(pass) && allocatePartials(gpu, groups);
  const matrixFault = matrixFaultOf({ fault: plan.fault, n: plan.steps }, plan.info);
  gpu.run(shaders.seriesOutcomes, groups, {
    matrixFault,
    partials: partials?.memory ?? null,
    results,
    loss: unreducedLoss(pass),
    count,
  });
  finishLoss(gpu, pass, [partials], { count: plan.batch, loss: reducedLoss(pass) });
}

/** Serves the loss, the filter and the smoother. */
export function stateSpace(gpu: Gpu, plan: Plan): void {
  const asked = seriesTask(plan);
  const { task, pass, gradients, estimates } = asked;
  const { batch, steps, states: m, width: p, operands } = plan;
  const { first, count, burnIn, constant } = pass;
  const items = {
    transition: m * m,
    drift: m,
    processNoise: m * m,
    observation: p * m,
    observationNoise: p * p,
    initialMean: m,
    initialCovariance: m * m,
  };
  const ofOneSeries = (name: ModelName): number => items[name] * (operands[name].stepStride ? steps : 1);
  const model = new PackedModel(
    gpu,
    0,
    (name) => operands[name].memory,
    (name) => ofOneSeries(name) * (operands[name].seriesStride ? batch : 1),
  );
  const nextState: Partial<Record<ModelName, Memory | null>> = {
    initialMean: estimates.nextMean,
    initialCovariance: estimates.nextCovariance,
  };
  const results = new PackedModel(
    gpu,
    2 * count,
    (name) => gradients[name] ?? nextState[name] ?? null,
    (name) => count * ofOneSeries(name),
  );
  const startOf = ({ parts }: PackedModel, name: ModelName): number =>
    parts[name].memory ? parts[name].start : NONE;

  const goesBack = task === 'gradients' || task === 'smoother';
  const { team, segment, members } = schedule(gpu, plan, count, goesBack);
  const segments = ceilDiv(steps || 1, segment);
  const args = {
    kalmanSteps: { seriesTeam: team },
    task,
    series: operands.series.memory!,
    model: model.packed,
    operands: [
      [0, operands.series.seriesStride, operands.series.stepStride, NONE],
      ...MODEL_NAMES.map((name) => [
        startOf(model, name),
        operands[name].seriesStride,
        operands[name].stepStride,
        startOf(results, name),
      ]),
    ].flat(),
    results: results.packed,
    scales: task === 'gradients' ? termScales(gpu, pass, batch) : null,
    gradSeries: gradients.series,
    means: estimates.mean,
    covariances: estimates.covariance,
    forecastMeans: estimates.forecastMean,
    forecastCovariances: estimates.forecastCovariance,
    first,
    count,
    steps,
    burnIn,
    constant,
    segment,
  };
  model.move('pack');
  for (let firstPlace = 0; firstPlace < count; firstPlace += team.workers) {
    const groups = ceilDiv(Math.min(team.workers, count - firstPlace) * members, team.threads);
    walkSegments(segments, goesBack, ({ index, before, after, goesBack: turns }) => {
      gpu.run(shaders.stateSpace, groups, {
        ...args,
        firstPlace,
        firstStep: index * segment,
        before: before ?? NONE,
        after: after ?? NONE,
        goesBack: turns,
      });
      if (segments > 1) gpu.submit();
    });
  }
  results.move('unpack');
  reportOutcomes(gpu, plan, asked, results.packed);
}
