import type { Ceilings } from './ceilings.js';
import type { Cost } from './cost.js';
import { methodOf } from './ops/index.js';
import type { Workload } from './workload.js';

export const costOf = (workload: Workload): Cost => methodOf(workload).cost(workload);

/** In microseconds: the larger of the fewest bytes at the copy rate and the fewest flops at the matrix rate. */
export function floorOf(
  workload: Workload,
  { copyGBs, fillGBs, bfloat16GFs, float32GFs, float64GFs }: Ceilings,
): number | null {
  const { bytes, flops, isFill } = costOf(workload);
  const byteRate = isFill ? (fillGBs ?? copyGBs) : copyGBs;
  const halfRate = bfloat16GFs ?? float32GFs;
  const flopRate = {
    float16: halfRate,
    bfloat16: halfRate,
    float32: float32GFs,
    float64: float64GFs,
    complex128: float64GFs,
  }[workload.dtype];
  if (!byteRate || (flops > 0 && !flopRate)) return null;
  return Math.max(bytes / byteRate, flops / (flopRate ?? 1)) / 1e3;
}
