import { kernels } from '../generated/arguments.js';
import type { CpuKernel } from './kernel.js';
import { prepareTranscripts } from './transcripts.js';

export const ctcAlign: CpuKernel<'ctcAlign'> = (launcher, plan, scratch) => {
  const { path, logProb, spans } = plan;
  const transcripts = prepareTranscripts(launcher, plan, scratch);
  return launcher.run(kernels.ctcAlign, { transcripts, path, logProb, spans }, scratch);
};
