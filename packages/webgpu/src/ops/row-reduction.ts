import type { Dtype } from '@loglik/core';
import { isHalf, type ClassLayout, type LogSoftmaxPlan } from '@loglik/core/backend';
import { ceilDiv, clamp, powerOfTwoAbove } from '../arithmetic.js';
import type { Shader } from '../device/arguments.js';
import { THREADS, WARP } from '../device/limits.js';
import type { Memory } from '../device/memory.js';
import type { MapSoftmaxArguments, RowArguments, RowReductionArguments } from '../generated/shaders.js';
import type { Tuning } from '../tuning.js';
import { loopingGroups, type Gpu } from './context.js';
import { tensor } from './operands.js';

const STAGED_THREADS = THREADS / 2;

/** A workgroup of `threads` invocations gives `lanes` of them to each row. */
interface Teams {
  threads: number;
  lanes: number;
}

/**
 * Contiguous rows: more lanes up to a warp, then more registers, then more lanes. Loads by element need so many
 * registers that a large workgroup would run alone, so such a row is rather read twice by half as many.
 */
function teamsAlong(
  quads: number,
  maxHeld: number,
  byElement: boolean,
  { quadsPerLane, maxThreads }: Tuning,
): Teams {
  const withinWarp = Math.min(powerOfTwoAbove(quads / quadsPerLane), WARP);
  const toHold = powerOfTwoAbove(quads / maxHeld);
  const lanes = clamp(byElement && toHold > THREADS ? toHold / 2 : toHold, withinWarp, maxThreads);
  return { threads: Math.max(lanes, THREADS), lanes };
}

/**
 * Staged rows: few lanes, since their stores coalesce anyway, and few registers, since the stage limits how many
 * workgroups run at once.
 */
function teamsStaged(quads: number, maxHeld: number): Teams {
  return {
    threads: STAGED_THREADS,
    lanes: powerOfTwoAbove(quads / maxHeld),
  };
}

/** Strided rows: neighbours take neighbouring positions, and lanes are added only as a row outgrows its registers. */
function teamsAcross(
  quads: number,
  maxHeld: number,
  positions: number,
  inner: number,
  tuning: Tuning,
): Teams {
  const isScarce = positions < WARP * ceilDiv(tuning.maxGroups, 8);
  const minTeams = Math.min(powerOfTwoAbove(inner), isScarce ? 8 : WARP);
  const lanes = Math.min(
    powerOfTwoAbove(quads / maxHeld),
    Math.min(tuning.maxThreads, 2 * THREADS) / minTeams,
  );
  return { threads: Math.max(lanes * minTeams, THREADS), lanes };
}

/** The most workgroups that `planRows` gives, which is with its smallest ones. */
export function maxRowGroups({ maxGroups }: Tuning): number {
  return (maxGroups * THREADS) / STAGED_THREADS;
}

/** For a shader that includes row.wgsl and keeps `rowsHeld` rows in registers. */
export function planRows(
  { tuning }: Gpu,
  { outer, classes, inner, dtype }: ClassLayout & { dtype: Dtype },
  rowsHeld: number,
): { groups: number; asQuads: boolean; row: RowArguments } {
  const positions = outer * inner;
  const isContiguous = inner === 1;
  const isAligned = isContiguous && classes % 4 === 0;
  const isStaged = isContiguous && !isAligned && classes > 2 && classes <= tuning.stagedClasses;
  const access = isAligned && classes > 0 ? 'quads' : isContiguous && isHalf(dtype) ? 'pairs' : 'elements';
  const quads = Math.max(1, ceilDiv(classes, 4));
  const maxHeld = ceilDiv(tuning.heldQuads, rowsHeld);
  const { threads, lanes } = isStaged
    ? teamsStaged(quads, Math.min(maxHeld, tuning.stagedQuads))
    : isContiguous
      ? teamsAlong(quads, maxHeld, access === 'elements', tuning)
      : teamsAcross(quads, maxHeld, positions, inner, tuning);
  const chunks = ceilDiv(quads, lanes * maxHeld);
  return {
    asQuads: access === 'quads',
    groups: loopingGroups(positions, threads / lanes, ceilDiv(tuning.maxGroups * THREADS, threads)),
    row: {
      teams: { lanes, stride: isContiguous ? 1 : threads / lanes },
      threads,
      held: ceilDiv(quads, lanes * chunks),
      streamed: chunks > 1,
      access,
      contiguous: isContiguous,
      fewClasses: classes < 4 ? classes : 0,
      staged: isStaged,
      paired: isHalf(dtype) && inner % 2 === 0 && tuning.subgroup > 0,
      positions,
      classes,
      inner,
      chunks,
    },
  };
}

/** For row-reduction.wgsl, of one set of logits as they are. */
export function plainRows(
  { row, asQuads }: ReturnType<typeof planRows>,
  { input, dtype }: { input: Memory; dtype: Dtype },
): RowReductionArguments {
  return { row, input: tensor(input, dtype, asQuads), logitScale: null, teacher: null };
}

/** Runs a shader that includes map-softmax.wgsl. */
export function mapSoftmax(
  gpu: Gpu,
  shader: Shader<{ mapSoftmax: MapSoftmaxArguments }>,
  plan: LogSoftmaxPlan<Memory>,
): void {
  const { dtype, out, widens } = plan;
  const rows = planRows(gpu, plan, 1);
  gpu.run(shader, rows.groups, {
    mapSoftmax: {
      rowReduction: plainRows(rows, plan),
      out: tensor(out, widens ? 'float32' : dtype, rows.asQuads),
    },
  });
}
