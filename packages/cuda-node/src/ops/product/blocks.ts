import { BYTES_PER_ELEMENT, type ProductPlan } from '@loglik/core/backend';
import type { Pointer } from '../../device/addon.js';
import type { Gpu } from '../../device/gpu.js';
import { kernels, type View } from '../../generated/arguments.js';
import type { BlockTileName } from '../../tuning.js';
import { operandDtype, outOf, sizesOf } from './arguments.js';
import type { Tile } from './tiles.js';

const KERNELS = {
  large: kernels.productLarge,
  narrow: kernels.productNarrow,
  medium: kernels.productMedium,
  small: kernels.productSmall,
  thin: kernels.productThin,
};
/** As kStages of kernels/matrices/product-blocks.cu. */
const STAGES = 3;

/** As kSize of the panels in kernels/matrices/product/panels.cuh. */
function panelBytes(gpu: Gpu, plan: ProductPlan<Pointer>, extent: number): number {
  const dtype = operandDtype(plan);
  if (dtype === 'float32' || (dtype === 'bfloat16' && gpu.architecture < 80)) return 4 * 16 * (extent + 4);
  const [depth, padding] = plan.half ? [32, 8] : [16, 4];
  return BYTES_PER_ELEMENT[dtype] * (extent * depth + padding * Math.max(extent, depth));
}

export function launchBlocks(
  gpu: Gpu,
  tile: Tile<BlockTileName>,
  plan: ProductPlan<Pointer>,
  left: View,
  right: View,
  [leftShift, rightShift]: readonly [Pointer | null, Pointer | null],
): void {
  const sharedBytes =
    tile.name === 'narrow'
      ? 4 * tile.rows * (tile.columns + 4)
      : STAGES * (panelBytes(gpu, plan, tile.rows) + panelBytes(gpu, plan, tile.columns));
  gpu
    .load(KERNELS[tile.name], operandDtype(plan))
    .launch(
      { sizes: sizesOf(plan), left, right, out: outOf(plan), needed: plan.needed, leftShift, rightShift },
      plan.parts * plan.batch * Math.ceil(plan.rows / tile.rows) * Math.ceil(plan.columns / tile.columns),
      tile.name === 'small' ? 32 : 128,
      sharedBytes,
    );
}
