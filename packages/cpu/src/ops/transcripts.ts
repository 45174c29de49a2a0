// The arguments that ctcLoss and ctcAlign share.
import {
  BYTES_PER_ELEMENT,
  computeDtype,
  segmentSteps,
  type Scratch,
  type TranscriptsPlan,
} from '@loglik/core/backend';
import type { Memory } from '../device/engine.js';
import type { Launcher } from '../device/launcher.js';
import { kernels, type Transcripts } from '../generated/arguments.js';
import { NO_TENSOR, classLayout } from './loss.js';

/** Runs the softmax's reduction of every frame, on which both kernels build. */
export function prepareTranscripts(
  launcher: Launcher,
  plan: TranscriptsPlan<Memory>,
  scratch: Scratch<Memory>,
): Transcripts {
  const { dtype, batch, ignoreIndex } = plan;
  const bytes = BYTES_PER_ELEMENT[computeDtype(dtype)];
  const layout = classLayout(launcher, { outer: batch * plan.frames, classes: plan.classes, inner: 1 });
  const input = { memory: plan.input, dtype };
  const [peaks, others] = [scratch(layout.positions * bytes), scratch(layout.positions * bytes)];
  launcher.run(kernels.frameSoftmax, { layout, input, peaks, others }, scratch);

  const [frames, longest] = batch === 0 ? [0, 0] : [plan.frames, plan.longest];
  const stepBytes = 2 * bytes * (Math.min(longest, frames) + 1);
  return {
    input,
    labels: { array: plan.labels, classes: layout.classes, ignoreIndex, backgroundIndex: ignoreIndex },
    inputLengths: plan.inputLengths ?? NO_TENSOR,
    targetLengths: plan.targetLengths ?? NO_TENSOR,
    batch,
    frames,
    longest,
    blank: launcher.clamp(plan.blank),
    segmentSteps: segmentSteps(frames + 1, stepBytes, launcher.tuning.latticeBytes),
    peaks,
    others,
  };
}
