import { isComplex, type MatrixPlan } from '@loglik/core/backend';
import { ceilDiv, roundUp } from '../arithmetic.js';
import type { Memory } from '../device/memory.js';
import { THREADS, type Grid, type Launch } from '../shader/launch.js';
import type { Gpu } from './context.js';
import { scalarBytes, shelfCapacity } from './matrix.js';
import { blockLayout, type View } from './view.js';

type Plan = MatrixPlan<Memory>;

/** What a shader that includes triangle.wgsl works on: `order` rows and columns of each matrix. */
interface Triangles {
  order: number;
  input: View;
  out: View;
  /** The rows of blocks that a team shelves. */
  shelves: number;
}

function triangleBlocks(n: number): number {
  return (ceilDiv(n, 4) * (ceilDiv(n, 4) + 1)) / 2;
}

/** Whether one dispatch can take a whole matrix of `n` rows. A team shelves at most two rows of blocks. */
export function fitsOneTeam(gpu: Gpu, plan: Plan, n: number): boolean {
  const { fusedOrder, maxThreads } = gpu.tuning;
  return n <= fusedOrder && triangleBlocks(n) <= maxThreads && 2 * ceilDiv(n, 4) <= shelfCapacity(gpu, plan);
}

/** A product with it, shifted down 20 bits, is the quotient by `divisor` of any number below 2²⁰ / `divisor`. */
function reciprocalOf(divisor: number): number {
  return ceilDiv(2 ** 20, divisor);
}

const SOLO_THREADS = 64;
/** How much of each matrix is staged at a time. Shorter runs waste sectors, and longer ones workgroup memory. */
const RUN_BYTES = 128;

function planSolo(plan: Plan): Grid {
  const { n, batch } = plan;
  const run = Math.min(n * n, RUN_BYTES / scalarBytes(plan));
  return {
    groups: ceilDiv(batch, SOLO_THREADS),
    constants: {
      THREADS: SOLO_THREADS,
      N: n,
      BLOCKS: ceilDiv(n, 4),
      SEATS: triangleBlocks(n),
      RUN: run,
      TURNS: ceilDiv(n * n, run),
    },
  };
}

/** How triangle-out.wgsl writes rows that cannot move as vectors. */
function storeOfElements(
  { tuning }: Gpu,
  plan: Plan,
  teamSize: number,
  threads: number,
  slots: number,
): string {
  // Spreading pays while a second workgroup still has room.
  const bytes = 24 * threads + 68 * slots;
  if (teamSize >= tuning.spreadBlocks && !isComplex(plan.dtype) && 2 * bytes <= tuning.sharedBytes)
    return 'spread';
  return teamSize <= slots ? 'gathered' : 'direct';
}

function planTeams(gpu: Gpu, plan: Plan, { order: n, out, shelves }: Triangles): Grid {
  const teamSize = triangleBlocks(n);
  const teamSlots = shelves * ceilDiv(n, 4);
  // Workgroup memory limits how many workgroups run at once, so the shelf is no larger than is useful.
  const isSmall = teamSize <= 16;
  const slots = Math.min(shelfCapacity(gpu, plan), isSmall || (teamSize > 128 && teamSlots <= 64) ? 64 : 128);
  const room = isSmall ? THREADS / 2 : THREADS;
  const teams = Math.max(Math.floor(Math.min(room / teamSize, slots / teamSlots)), 1);
  const threads = roundUp(teams * teamSize, 32);
  const layout = blockLayout(out, isComplex(plan.dtype));
  return {
    groups: ceilDiv(plan.batch, teams),
    constants: {
      THREADS: threads,
      SLOTS: slots,
      STORE: layout.ELEMENT === 'Scalar' ? storeOfElements(gpu, plan, teamSize, threads, slots) : 'direct',
      input: layout,
      out: layout,
    },
    params: {
      n,
      teams,
      teamSizeReciprocal: reciprocalOf(teamSize),
      nReciprocal: reciprocalOf(n),
      teamsPerTurn: Math.floor(slots / teamSize),
      abreast: Math.max(Math.floor(threads / (n * n)), 1),
    },
  };
}

/** Runs a shader that has a form for triangle-solo.wgsl, which takes tiny matrices, and one for triangle-team.wgsl. */
export function runOnTriangles(
  gpu: Gpu,
  shader: string,
  plan: Plan,
  triangles: Triangles,
  ...more: Launch[]
): void {
  const { order, input, out } = triangles;
  const isSolo = order === plan.n && order * order * scalarBytes(plan) <= gpu.tuning.soloBytes;
  const grid = isSolo ? planSolo(plan) : planTeams(gpu, plan, triangles);
  const operands = {
    constants: { COMPLEX: isComplex(plan.dtype) },
    reads: { input: input.memory },
    writes: { out: out.memory },
    params: { batch: plan.batch, input, out },
  };
  gpu.run(shader, grid, operands, ...more);
}
