import { type AnySeriesPlan, type Fault, type Scratch, seriesTask } from '@loglik/core/backend';
import type { Memory } from '../device/engine.js';
import type { Launcher } from '../device/launcher.js';
import { kernels } from '../generated/arguments.js';
import { reductionArguments } from './loss.js';

/** Serves the loss, the filter and the smoother. */
export function stateSpace(
  launcher: Launcher,
  plan: AnySeriesPlan<Memory>,
  scratch: Scratch<Memory>,
): Fault | undefined {
  const { task, pass, estimates, gradients } = seriesTask(plan);
  const { dtype, batch, steps, states, width, operands, info } = plan;
  const { first, count, burnIn, constant, loss } = pass;
  const values = {
    task,
    dtype,
    first,
    count,
    steps: launcher.clamp(steps),
    states,
    width,
    burnIn: launcher.clamp(burnIn),
    constant,
    operands,
    gradients,
    estimates,
    reduction: reductionArguments(pass, batch),
    segmentBytes: launcher.tuning.latticeBytes,
    outcomes: scratch(2 * count * Float64Array.BYTES_PER_ELEMENT),
    loss,
    info,
  };
  return launcher.run(kernels.stateSpace, values, scratch);
}
