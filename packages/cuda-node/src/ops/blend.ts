import type { BlendFactors, BlendPlan } from '@loglik/core/backend';
import type { Pointer } from '../device/addon.js';
import type { Gpu } from '../device/gpu.js';
import { kernels } from '../generated/arguments.js';
import { cellBlocks } from './cells.js';

const named = (factors: BlendFactors) => ({ direct: factors[0], mirrored: factors[1] });

export function blend(gpu: Gpu, plan: BlendPlan<Pointer>): void {
  const { dtype, batch, n, info, input, out } = plan;
  const args = {
    batch,
    n,
    info,
    input,
    out,
    lower: named(plan.lower),
    diagonal: named(plan.diagonal),
    upper: named(plan.upper),
  };
  gpu.load(kernels.blend, dtype).launch(args, cellBlocks(batch, n, n), 256);
}
