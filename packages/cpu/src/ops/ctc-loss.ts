import { kernels } from '../generated/arguments.js';
import type { CpuKernel } from './kernel.js';
import { lossArguments } from './loss.js';
import { prepareTranscripts } from './transcripts.js';

export const ctcLoss: CpuKernel<'ctcLoss'> = (launcher, plan, scratch) => {
  const values = {
    transcripts: prepareTranscripts(launcher, plan, scratch),
    loss: lossArguments(plan, plan.input, plan.batch),
    dividesByLength: plan.reduction === 'mean',
    zeroInfinity: plan.zeroInfinity,
  };
  return launcher.run(kernels.ctcLoss, values, scratch);
};
