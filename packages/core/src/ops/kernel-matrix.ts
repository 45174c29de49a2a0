import type { Operand, SharedDtype } from '../api/operand.js';
import { readOptions } from '../options.js';
import type { OpCall } from '../runtime/op-call.js';
import { formatShape, readShape, sizeOf } from '../shape.js';
import { broadcastBatches, itemsOver } from './batches.js';
import type { Definitions } from './definition.js';
import { type GaussianProcessKernel, KernelReader } from './kernel-tree.js';
import { sharedDtype } from './operands.js';
import { checkPoints, POINT_DTYPES, type PointDtype } from './point-sets.js';
import type { Given, OutOption, RealTensor } from './results.js';

export interface KernelMatrixOps<H> {
  /** The kernel between each of the points `a`, `[..., n, d]`, and each of `b`, `[..., m, d]`. Batch axes broadcast. */
  kernelMatrix<const A extends Operand = Operand, const B extends Operand = Operand>(
    a: A,
    b: B,
    kernel: GaussianProcessKernel,
    options?: Given<OutOption>,
  ): RealTensor<H, SharedDtype<PointDtype, A, B>>;
}

function forward<M>(
  call: OpCall<M>,
  givenA: unknown,
  givenB: unknown,
  givenKernel: unknown,
  givenOptions: unknown,
): unknown {
  const options = readOptions(call.op, givenOptions, ['out']);
  const a = call.take('a', givenA);
  const b = call.take('b', givenB);
  const dtype = sharedDtype(call, POINT_DTYPES, a, b);
  const [rows, features] = checkPoints(call, a);
  const [columns, featuresOfB] = checkPoints(call, b);
  if (featuresOfB !== features)
    call.refuse(`b must be [..., m, ${features}] for a ${formatShape(a.shape)}, got ${formatShape(b.shape)}`);
  const kernel = new KernelReader(call, givenKernel, dtype, features);
  const batch = broadcastBatches(call, [a, 2], [b, 2]);
  const shape = readShape(call.op, 'the result', [...batch, rows, columns]);
  call.need('kernelMatrix');
  const [left, right] = [call.input(a, dtype), call.input(b, dtype)];
  const { tensor, memory: out } = call.output('out', options.out, shape, dtype);
  if (sizeOf(shape) === 0) return tensor;
  call.run('kernelMatrix', {
    dtype,
    batch: sizeOf(batch),
    rows,
    columns,
    features,
    a: itemsOver(call, dtype, [a, 2], left, batch),
    b: itemsOver(call, dtype, [b, 2], right, batch),
    kernel: kernel.tree(),
    out,
  });
  return tensor;
}

export const kernelMatrixOps: Definitions<KernelMatrixOps<unknown>> = {
  kernelMatrix: { dtypes: POINT_DTYPES, kernels: ['kernelMatrix', 'stridedSum'], method: forward },
};
