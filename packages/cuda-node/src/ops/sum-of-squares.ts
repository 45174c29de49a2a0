import { BYTES_PER_ELEMENT, type SumOfSquaresPlan } from '@loglik/core/backend';
import type { Pointer } from '../device/addon.js';
import type { Gpu } from '../device/gpu.js';
import { kernels } from '../generated/arguments.js';
import { chooseTeams } from './loss.js';
import { viewArguments } from './matrix-arguments.js';

export function sumOfSquares(
  gpu: Gpu,
  { dtype, batch, rows, n, input, out }: SumOfSquaresPlan<Pointer>,
): void {
  const teams = chooseTeams(batch * rows, n, input.columnStride === 1);
  const args = {
    batch,
    rows,
    n,
    teams,
    input: viewArguments(input, dtype),
    out: out.memory + out.offset * BYTES_PER_ELEMENT[dtype],
    outBatchStride: out.batchStride,
  };
  gpu.load(kernels.sumOfSquares, dtype).launch(args, (batch * rows * teams.lanes) / 256, 256);
}
