import { isComplex, type MatrixPlan } from '@loglik/core/backend';
import { ceilDiv, roundUp } from '../arithmetic.js';
import { THREADS, WARP } from '../device/limits.js';
import type { Memory } from '../device/memory.js';
import type {
  TriangleArguments,
  TriangleOutArguments,
  TriangleTeamArguments,
  TriangleTinyArguments,
} from '../generated/shaders.js';
import type { Gpu } from './context.js';
import {
  blocksOf,
  isTransposed,
  matrixFaultOf,
  maxSlots,
  scalarBytes,
  slotBytes,
  type View,
} from './matrix.js';

type Plan = MatrixPlan<Memory>;

/** What a shader that includes triangle.wgsl works on: `order` rows and columns of each matrix. */
export interface Triangles {
  order: number;
  input: View;
  out: View;
  status: Memory | null;
}

function triangleBlocks(n: number): number {
  return (ceilDiv(n, 4) * (ceilDiv(n, 4) + 1)) / 2;
}

function triangleOf(plan: Plan, status: Memory | null, threads: number): TriangleArguments {
  return {
    matrixFault: matrixFaultOf(plan, status),
    complex: isComplex(plan.dtype),
    threads,
    batch: plan.batch,
  };
}

/** Whether one invocation takes a whole matrix. */
export function isTiny({ tuning }: Gpu, plan: Plan, order: number): boolean {
  return order === plan.n && order * order * scalarBytes(plan) <= tuning.tinyMatrixBytes;
}

const TINY_THREADS = 64;
/** How much of each matrix is staged at a time. Shorter runs waste sectors, and longer ones workgroup memory. */
const RUN_BYTES = 128;

export function planTiny(
  plan: Plan,
  { order: n, input, out, status }: Triangles,
): { groups: number; triangleTiny: TriangleTinyArguments } {
  const run = Math.min(n * n, RUN_BYTES / scalarBytes(plan));
  return {
    groups: ceilDiv(plan.batch, TINY_THREADS),
    triangleTiny: {
      triangle: triangleOf(plan, status, TINY_THREADS),
      n,
      blocks: ceilDiv(n, 4),
      triangleBlocks: triangleBlocks(n),
      run,
      turns: ceilDiv(n * n, run),
      input: input.memory,
      out: out.memory,
      isInputTransposed: isTransposed(input),
      isOutTransposed: isTransposed(out),
    },
  };
}

/** Whether one dispatch can take a whole matrix of `n` rows. A team shares at most two rows of blocks. */
export function fitsOneTeam(gpu: Gpu, plan: Plan, n: number): boolean {
  const { fusedOrder, maxThreads } = gpu.tuning;
  return n <= fusedOrder && triangleBlocks(n) <= maxThreads && 2 * ceilDiv(n, 4) <= maxSlots(gpu, plan);
}

/** A product with it, shifted down 20 bits, is the quotient by `divisor` of any number below 2²⁰ / `divisor`. */
function reciprocalOf(divisor: number): number {
  return ceilDiv(2 ** 20, divisor);
}

/** What block-spread.wgsl keeps in workgroup memory for each invocation: a `vec4f` and a `vec2u`. */
const SPREAD_BYTES = (4 + 2) * Float32Array.BYTES_PER_ELEMENT;

/** How triangle-out.wgsl writes rows that cannot move as vectors. */
function storeOfElements(
  { tuning }: Gpu,
  plan: Plan,
  teamSize: number,
  threads: number,
  slots: number,
): TriangleOutArguments['store'] {
  // Spreading pays while a second workgroup still has room.
  const hasRoom = 2 * (threads * SPREAD_BYTES + slots * slotBytes(plan)) <= tuning.sharedBytes;
  if (teamSize >= tuning.spreadBlocks && !isComplex(plan.dtype) && hasRoom) return 'spread';
  return teamSize <= slots ? 'gathered' : 'direct';
}

/** A team shares `sharedRows` rows of blocks. */
export function planTeams(
  gpu: Gpu,
  plan: Plan,
  triangles: Triangles,
  sharedRows: number,
): { groups: number; triangleTeam: TriangleTeamArguments } {
  const n = triangles.order;
  const teamSize = triangleBlocks(n);
  const teamSlots = sharedRows * ceilDiv(n, 4);
  // Workgroup memory limits how many workgroups run at once, so there are no more slots than are useful.
  const isSmall = teamSize <= 16;
  const slots = Math.min(maxSlots(gpu, plan), isSmall || (teamSize > 128 && teamSlots <= 64) ? 64 : 128);
  const room = isSmall ? THREADS / 2 : THREADS;
  const teams = Math.max(Math.floor(Math.min(room / teamSize, slots / teamSlots)), 1);
  const threads = roundUp(teams * teamSize, WARP);
  const out = blocksOf(plan, triangles.out);
  return {
    groups: ceilDiv(plan.batch, teams),
    triangleTeam: {
      triangle: triangleOf(plan, triangles.status, threads),
      sharedBlocks: { slots },
      input: blocksOf(plan, triangles.input),
      triangleOut: {
        out,
        store: out.asQuads ? 'direct' : storeOfElements(gpu, plan, teamSize, threads, slots),
        nReciprocal: reciprocalOf(n),
        teamsPerTurn: Math.floor(slots / teamSize),
        matricesPerRound: Math.max(Math.floor(threads / (n * n)), 1),
      },
      n,
      teams,
      teamSizeReciprocal: reciprocalOf(teamSize),
    },
  };
}
