import type { Broadcast, ElementwiseLossPlan } from '@loglik/core/backend';
import type { Shader } from '../device/arguments.js';
import { isRagged, type Memory } from '../device/memory.js';
import type { ElementwiseLossArguments } from '../generated/shaders.js';
import type { Gpu } from './context.js';
import { planElementwise } from './elementwise-operands.js';
import { finishLoss, reducedLoss } from './loss.js';
import { tensor } from './operands.js';

/** What broadcast.wgsl takes, beside an input of `size` elements. */
export function broadcastOf(
  given: number | Broadcast<Memory>,
  size: number,
): ElementwiseLossArguments['weight'] {
  if (typeof given === 'number')
    return {
      form: 'number',
      number: given,
      length: 1,
      repeat: 1,
      memory: null,
      dtype: 'float32',
      asQuads: false,
    };
  const { memory, dtype, length, repeat } = given;
  const isDense = length === size && repeat === 1;
  const asQuads = isDense && (size % 4 === 0 || !isRagged(memory));
  return { form: isDense ? 'dense' : 'repeated', number: 0, length, repeat, memory, dtype, asQuads };
}

/** Runs a shader that includes elementwise-loss.wgsl. `argumentsOf` adds the shader's own arguments. */
export function runElementwiseLoss<Arguments>(
  gpu: Gpu,
  plan: ElementwiseLossPlan<Memory>,
  shader: Shader<Arguments>,
  argumentsOf: (elementwiseLoss: ElementwiseLossArguments) => NoInfer<Arguments>,
): void {
  const { size, target, fault } = plan;
  const { groups, asQuads, partials, elementwiseOperands } = planElementwise(gpu, plan, size, size, [
    target.memory,
  ]);
  const targets = tensor(target.memory, target.dtype, asQuads);
  gpu.run(
    shader,
    groups,
    argumentsOf({ elementwiseOperands, targets, weight: broadcastOf(plan.weight, size) }),
  );
  finishLoss(gpu, plan, [partials], { count: size, loss: reducedLoss(plan), fault, suspects: target });
}
