import type { Dtype } from '@loglik/core';
import { isHalf, type ClassLayout } from '@loglik/core/backend';
import { ceilDiv, clamp, powerOfTwoAbove } from '../arithmetic.js';
import type { Memory } from '../device/memory.js';
import { THREADS, type Grid } from '../shader/launch.js';
import { inputLayout, resultLayout, type Layout } from '../shader/layout.js';
import type { Tuning } from '../tuning.js';
import { loopingGroups, type Gpu } from './context.js';

/** Invocations that read memory together, on most GPUs. */
const WARP = 32;

interface Seating {
  threads: number;
  lanes: number;
}

/**
 * Contiguous rows: more lanes up to a warp, then more registers, then more lanes. Loads by element need so many
 * registers that a large workgroup would run alone, so such a row is rather read twice by half as many.
 */
function seatAlong(
  quads: number,
  maxHeld: number,
  byElement: boolean,
  { quadsPerLane, maxThreads }: Tuning,
): Seating {
  const withinWarp = Math.min(powerOfTwoAbove(quads / quadsPerLane), WARP);
  const toHold = powerOfTwoAbove(quads / maxHeld);
  const lanes = clamp(byElement && toHold > THREADS ? toHold / 2 : toHold, withinWarp, maxThreads);
  return { threads: Math.max(lanes, THREADS), lanes };
}

/**
 * Staged rows: few lanes, since their stores coalesce anyway, and few registers, since the stage limits how many
 * workgroups run at once.
 */
function seatStaged(quads: number, maxHeld: number): Seating {
  return {
    threads: THREADS / 2,
    lanes: powerOfTwoAbove(quads / Math.min(maxHeld, 3)),
  };
}

/** Strided rows: neighbours take neighbouring positions, and lanes are added only as a row outgrows its registers. */
function seatAcross(
  quads: number,
  maxHeld: number,
  positions: number,
  inner: number,
  tuning: Tuning,
): Seating {
  const isScarce = positions < WARP * ceilDiv(tuning.maxGroups, 8);
  const abreast = Math.min(powerOfTwoAbove(inner), isScarce ? 8 : WARP);
  const lanes = Math.min(
    powerOfTwoAbove(quads / maxHeld),
    Math.min(tuning.maxThreads, 2 * THREADS) / abreast,
  );
  return { threads: Math.max(lanes * abreast, THREADS), lanes };
}

/** The grid, constants and parameters of a shader that includes row.wgsl and keeps `rowsHeld` rows in registers. */
export function planRows(
  { tuning }: Gpu,
  { outer, classes, inner, dtype }: ClassLayout & { dtype: Dtype },
  rowsHeld: number,
): Grid & { asQuads: boolean } {
  const positions = outer * inner;
  const isContiguous = inner === 1;
  const isAligned = isContiguous && classes % 4 === 0;
  const isStaged = isContiguous && !isAligned && classes > 2 && classes <= tuning.stagedClasses;
  const access = isAligned && classes > 0 ? 'quads' : isContiguous && isHalf(dtype) ? 'pairs' : 'elements';
  const quads = Math.max(1, ceilDiv(classes, 4));
  const maxHeld = ceilDiv(tuning.heldQuads, rowsHeld);
  const { threads, lanes } = isStaged
    ? seatStaged(quads, maxHeld)
    : isContiguous
      ? seatAlong(quads, maxHeld, access === 'elements', tuning)
      : seatAcross(quads, maxHeld, positions, inner, tuning);
  const chunks = ceilDiv(quads, lanes * maxHeld);
  return {
    asQuads: access === 'quads',
    groups: loopingGroups(positions, threads / lanes, ceilDiv(tuning.maxGroups * THREADS, threads)),
    constants: {
      THREADS: threads,
      LANES: lanes,
      STRIDE: isContiguous ? 1 : threads / lanes,
      HELD: ceilDiv(quads, lanes * chunks),
      STREAMED: chunks > 1,
      CHUNKS: chunks > 1 ? 'params.chunks' : 1,
      CONTIGUOUS: isContiguous,
      ACCESS: access,
      FEW_CLASSES: classes < 4 ? classes : 0,
      STAGED: isStaged,
      PAIRED: isHalf(dtype) && inner % 2 === 0 && tuning.subgroup > 0,
    },
    params: { positions, classes, inner, chunks },
  };
}

/** The kernel of a shader that writes rows of `out` from those of `inputs`. It names its buffers as the plan does. */
export function mapRows<Input extends string>(
  shader: string,
  ...inputs: Input[]
): (gpu: Gpu, plan: ClassLayout & { dtype: Dtype } & Record<Input | 'out', Memory>) => void {
  return (gpu, plan) => {
    const rows = planRows(gpu, plan, inputs.length);
    const constants: Record<string, Layout> = { out: resultLayout(plan.dtype, rows.asQuads) };
    const reads: Record<string, Memory> = {};
    for (const name of inputs) {
      constants[name] = inputLayout(plan.dtype, rows.asQuads);
      reads[name] = plan[name];
    }
    gpu.run(shader, rows, { constants, reads, writes: { out: plan.out } });
  };
}
