// What ctcLoss and ctcAlign share: the kernels of kernels/series/transcripts.cu and lattice.cuh.
import { LoglikError } from '@loglik/core';
import {
  BYTES_PER_ELEMENT,
  computeDtype,
  type CtcAlignPlan,
  type Scratch,
  type Segment,
  segmentSteps,
  type TranscriptsPlan,
  walkSegments,
} from '@loglik/core/backend';
import type { Pointer } from '../device/addon.js';
import { faultPointer } from '../device/faults.js';
import type { Gpu } from '../device/gpu.js';
import { kernels, type PairsByClass, type Transcripts } from '../generated/arguments.js';
import { roundUp } from './arithmetic.js';
import { checkClasses } from './labels.js';
import { tensorOrAbsent } from './loss.js';

const UTTERANCE_BYTES = 24;
/** Steps are counted in 32 bits. */
const MAX_FRAMES = 2 ** 30;
/** The weights of the two rows that neighbours exchange through. */
const EXCHANGED_WEIGHTS = 2 * 513;
/** Without checkpoints, the steps of a launch. They bound the room for the edges of strips. */
const FORWARD_STEPS = 4096;

type Alignment = Pick<CtcAlignPlan<Pointer>, 'path' | 'spans' | 'logProb'>;

export class Lattices {
  readonly transcripts: Transcripts;
  readonly byClass: PairsByClass;
  readonly #gpu: Gpu;
  readonly #plan: TranscriptsPlan<Pointer>;
  readonly #scratch: Scratch<Pointer>;
  readonly #alignment: Alignment | null;
  readonly #weightBytes: number;

  /** Checks the transcripts, and finds each frame's softmax. */
  constructor(
    gpu: Gpu,
    plan: TranscriptsPlan<Pointer>,
    scratch: Scratch<Pointer>,
    purpose: Alignment | 'gradient' | 'loss',
  ) {
    const { dtype, batch, frames, longest, classes, blank, input, labels, ignoreIndex } = plan;
    checkClasses(classes, batch * frames);
    if (frames > MAX_FRAMES && batch > 0)
      throw new LoglikError('UNSUPPORTED', `input has ${frames} frames; on cuda the limit is ${MAX_FRAMES}`);
    const pairs = Math.min(longest, frames) + 1;
    const sorts = purpose === 'gradient';
    this.#gpu = gpu;
    this.#plan = plan;
    this.#scratch = scratch;
    this.#alignment = typeof purpose === 'object' ? purpose : null;
    this.#weightBytes = 2 * BYTES_PER_ELEMENT[computeDtype(dtype)];
    this.byClass = {
      order: sorts ? scratch(4 * batch * pairs) : null,
      runs: sorts ? scratch(8 * batch * classes) : null,
    };
    this.transcripts = {
      batch,
      frames,
      longest,
      classes,
      blank,
      pairs,
      utterances: scratch(UTTERANCE_BYTES * batch),
      classOfPair: scratch(4 * batch * pairs),
      summaries: scratch(2 * this.#weightBytes * batch * frames),
    };
    const transcriptBlocks = Math.min(batch, 2 ** 20);
    const args = {
      transcripts: this.transcripts,
      byClass: this.byClass,
      input,
      labels,
      inputLengths: tensorOrAbsent(plan.inputLengths),
      targetLengths: tensorOrAbsent(plan.targetLengths),
      ignoreIndex,
      fault: faultPointer(plan.fault),
      path: this.#alignment?.path ?? null,
      spans: this.#alignment?.spans ?? null,
      transcriptBlocks,
    };
    gpu.load(kernels.readTranscripts, dtype).launch(args, transcriptBlocks + (batch * frames) / 8, 256);
  }

  /** Goes forward and, given `visit`, back. That gets each segment's occupancy, `steps` rows an utterance. */
  walk(visit?: (firstStep: number, steps: number, occupancy: Pointer) => void): void {
    const { dtype, batch, frames, input } = this.#plan;
    const { tuning } = this.#gpu;
    const { transcripts } = this;
    const rowBytes = batch * transcripts.pairs * this.#weightBytes;
    const steps = visit
      ? segmentSteps(frames + 1, rowBytes, tuning.latticeBytes)
      : Math.min(frames + 1, FORWARD_STEPS);
    const segments = Math.ceil((frames + 1) / steps);
    const threads = Math.min(roundUp(transcripts.pairs, 32), tuning.latticeThreads);
    const hasStrips = transcripts.pairs > threads;
    const summing = hasStrips ? kernels.sumPathsInStrips : kernels.sumPaths;
    const kernel = this.#gpu.load(this.#alignment ? kernels.findPath : summing, dtype);
    const checkpoints = segments > 1 ? this.#scratch(2 * rowBytes * (visit ? segments - 1 : 1)) : 0;
    const shares = visit ? this.#scratch(steps * rowBytes) : null;
    const carried = visit && segments > 1 ? this.#scratch(rowBytes) : null;
    const edges = hasStrips ? this.#scratch(2 * batch * steps * this.#weightBytes) : null;
    const { path = null, spans = null, logProb = null } = this.#alignment ?? {};
    const checkpoint = (place: number | null): Pointer | null =>
      place === null ? null : checkpoints + 2 * rowBytes * place;

    walkSegments(segments, visit !== undefined, ({ index, before, after, goesBack }: Segment) => {
      const firstStep = index * steps;
      const args = {
        transcripts,
        input,
        firstStep,
        steps,
        before: checkpoint(before),
        after: checkpoint(after),
        shares: goesBack ? shares : null,
        carried,
        edges,
        path,
        spans,
        logProb,
      };
      kernel.launchSpread(args, batch, threads, EXCHANGED_WEIGHTS * this.#weightBytes);
      if (goesBack) visit!(firstStep, steps, shares!);
    });
  }
}
