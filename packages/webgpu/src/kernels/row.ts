import type { Dtype } from '@loglik/core';
import { isHalf, type ClassLayout } from '@loglik/core/backend';
import { ceilDiv, clamp, powerOfTwoAbove } from '../arithmetic.js';
import { THREADS, type Launch } from '../device/launcher.js';
import { tensorLayout } from '../shader/layout.js';
import type { Tuning } from '../tuning.js';
import { loopingGroups, type Gpu } from './context.js';

/** Invocations that read memory together, on most GPUs. */
const WARP = 32;

interface Seating {
  threads: number;
  lanes: number;
}

/** Contiguous rows: more lanes up to a warp, then more registers, then more lanes. */
function seatAlong(quads: number, maxHeld: number, { quadsPerLane, maxThreads }: Tuning): Seating {
  const withinWarp = Math.min(powerOfTwoAbove(quads / quadsPerLane), WARP);
  const lanes = clamp(powerOfTwoAbove(quads / maxHeld), withinWarp, maxThreads);
  return { threads: Math.max(lanes, THREADS), lanes };
}

/** Strided rows: neighbours take neighbouring positions, and lanes are added only as a row outgrows its registers. */
function seatAcross(
  quads: number,
  maxHeld: number,
  positions: number,
  inner: number,
  tuning: Tuning,
): Seating {
  const isScarce = positions < WARP * ceilDiv(tuning.maxGroups, 32);
  const abreast = Math.min(powerOfTwoAbove(inner), isScarce ? 8 : WARP);
  const lanes = Math.min(powerOfTwoAbove(quads / maxHeld), tuning.maxThreads / abreast);
  return { threads: Math.max(lanes * abreast, THREADS), lanes };
}

/** The grid, constants and parameters of a shader that includes row.wgsl. `inputs` are all kept in registers. */
export function planRows(
  { tuning }: Gpu,
  { outer, classes, inner, dtype }: ClassLayout & { dtype: Dtype },
  inputs: Readonly<Record<string, Dtype>>,
  result: string,
): Required<Pick<Launch, 'groups' | 'constants' | 'params'>> {
  const positions = outer * inner;
  const isContiguous = inner === 1;
  const access = !isContiguous
    ? 'elements'
    : classes % 4 === 0
      ? 'quads'
      : isHalf(dtype)
        ? 'pairs'
        : 'elements';
  const quads = Math.max(1, ceilDiv(classes, 4));
  const maxHeld = ceilDiv(tuning.heldQuads, Object.keys(inputs).length);
  const { threads, lanes } = isContiguous
    ? seatAlong(quads, maxHeld, tuning)
    : seatAcross(quads, maxHeld, positions, inner, tuning);
  const chunks = ceilDiv(quads, lanes * maxHeld);
  return {
    groups: loopingGroups(positions, threads / lanes, ceilDiv(tuning.maxGroups * THREADS, threads)),
    constants: {
      ...tensorLayout(access === 'quads', inputs, { [result]: dtype }),
      THREADS: threads,
      LANES: lanes,
      STRIDE: isContiguous ? 1 : threads / lanes,
      HELD: ceilDiv(quads, lanes * chunks),
      STREAMED: chunks > 1,
      CONTIGUOUS: isContiguous,
      ACCESS: access,
    },
    params: { positions, classes, inner, chunks },
  };
}
