import { kernels } from '../generated/arguments.js';
import type { CpuKernel } from './kernel.js';
import { lossArguments } from './loss.js';

export const klDivergence: CpuKernel<'klDivergence'> = (launcher, plan, scratch) => {
  const { positions, temperature, target, labels } = plan;
  const loss = lossArguments(plan, plan.input, null);
  const classes = launcher.clamp(plan.classes);
  return launcher.run(
    kernels.klDivergence,
    { loss, positions, classes, temperature, target, labels },
    scratch,
  );
};
