// What ctcLoss and ctcAlign share: the shaders of kernels/series/ up to the lattice.
import { type CtcAlignPlan, segmentSteps, type TranscriptsPlan, walkSegments } from '@loglik/core/backend';
import { ceilDiv, clamp, powerOfTwoAbove } from '../arithmetic.js';
import { faultWord } from '../device/fault-format.js';
import { NONE, THREADS, WARP } from '../device/limits.js';
import type { Memory } from '../device/memory.js';
import { shaders, type TranscriptsArguments } from '../generated/shaders.js';
import type { Gpu } from './context.js';
import { addFaultyInteger, labelOf } from './labels.js';
import { operand } from './operands.js';
import { planRows, plainRows } from './row-reduction.js';

type Plan = TranscriptsPlan<Memory>;
type Alignment = Pick<CtcAlignPlan<Memory>, 'path' | 'spans'>;

/** The steps of all its strips that one dispatch takes, so that none outlasts a watchdog. */
const MAX_STRIP_STEPS = 2 ** 16;

export interface ReadTranscripts {
  transcripts: TranscriptsArguments;
  table: Memory;
  summaries: Memory;
}

/** Checks the transcripts, and finds each frame's softmax. */
export function readTranscripts(
  gpu: Gpu,
  plan: Plan,
  alignment: Alignment | null,
  sorts: boolean,
): ReadTranscripts {
  const { dtype, batch, frames, longest, classes, blank, labels, inputLengths, targetLengths, fault } = plan;
  const pairs = Math.min(longest, frames) + 1;
  const utteranceWords = 3 + pairs + (sorts ? pairs + 2 * classes : 0);
  const transcripts = { batch, frames, longest, classCount: classes, blank, pairs, utteranceWords };
  const table = gpu.scratch(4 * batch * utteranceWords);
  gpu.run(shaders.readTranscripts, batch, {
    threads: longest > 2 * WARP ? THREADS : 2 * WARP,
    transcripts,
    label: labelOf(labels, classes, plan.ignoreIndex),
    inputLengths: operand(inputLengths),
    targetLengths: operand(targetLengths),
    table,
    path: alignment?.path ?? null,
    spans: alignment?.spans ?? null,
    faults: fault?.memory ?? null,
    faultWord: faultWord(fault),
    sorts,
  });
  addFaultyInteger(gpu, fault, batch, [inputLengths, targetLengths, labels]);
  const summaries = gpu.scratch(16 * batch * frames);
  const rows = planRows(gpu, { outer: batch * frames, classes, inner: 1, dtype }, 1);
  gpu.run(shaders.frameSoftmax, rows.groups, { rowReduction: plainRows(rows, plan), summaries, blank });
  return { transcripts, table, summaries };
}

/** Goes forward and, given `visit`, back. That gets each segment's occupancy, `steps` rows an utterance. */
export function walkLattices(
  gpu: Gpu,
  { dtype, batch, frames, input }: Plan,
  read: ReadTranscripts,
  logProb: Memory,
  alignment: Alignment | null,
  visit?: (firstStep: number, steps: number, occupancy: Memory) => void,
): void {
  const { pairs } = read.transcripts;
  const threads = clamp(powerOfTwoAbove(pairs), WARP, gpu.tuning.latticeThreads);
  const rowBytes = 8 * batch * pairs;
  const mostSteps = ceilDiv(MAX_STRIP_STEPS, ceilDiv(pairs, threads));
  const steps = visit
    ? segmentSteps(frames + 1, rowBytes, Math.min(gpu.tuning.latticeBytes, mostSteps * rowBytes))
    : Math.min(frames + 1, mostSteps);
  const segments = ceilDiv(frames + 1, steps);
  const kept = gpu.scratch(16 * batch * steps + rowBytes * (visit ? 2 * segments - 1 : 3));
  const shares = visit ? gpu.scratch(steps * rowBytes) : null;
  walkSegments(segments, visit !== undefined, ({ index, before, after, goesBack }) => {
    const firstStep = index * steps;
    const lattice = {
      ...read,
      threads,
      input: { memory: input, dtype },
      kept,
      shares: goesBack ? shares : null,
      logProb,
      firstStep,
      steps,
      before: before ?? NONE,
      after: after ?? NONE,
    };
    if (alignment)
      gpu.run(shaders.ctcAlign, batch, { lattice, path: alignment.path, spans: alignment.spans });
    else gpu.run(shaders.ctcLoss, batch, { lattice });
    if (goesBack) visit!(firstStep, steps, shares!);
    if (segments > 1) gpu.submit();
  });
}
