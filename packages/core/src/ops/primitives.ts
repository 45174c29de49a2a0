import type { MatrixDtype } from '../dtype.js';
import { LoglikError } from '../errors.js';
import { MAX_AXES } from '../limits.js';
import type { Product, StridedAxis } from '../plans/index.js';
import type { OpCall } from '../runtime/op-call.js';
import { splitProduct } from '../steps/split-product.js';
import { mergeAxes } from '../views/axes.js';

export function checkAxisCount<M, A>(call: OpCall<M>, axes: A[]): A[] {
  if (axes.length <= MAX_AXES) return axes;
  const rule = `the operands broadcast along ${axes.length} alternating groups of axes; the limit is ${MAX_AXES}`;
  throw new LoglikError('UNSUPPORTED', rule, { op: call.op });
}

/** Fills `out`, dense over `outAxes`, with sums of `input` over `summedAxes`. With none to sum over, it copies. */
export function sumOverAxes<M>(
  call: OpCall<M>,
  dtype: MatrixDtype,
  outAxes: readonly StridedAxis[],
  summedAxes: readonly StridedAxis[],
  input: M,
  out: M,
): void {
  if (outAxes.some(({ size }) => size === 0)) return;
  const axes = checkAxisCount(call, mergeAxes(outAxes));
  const summed = checkAxisCount(call, mergeAxes(summedAxes));
  if (axes.length === 0) axes.push({ size: 1, stride: 0 });
  call.run('stridedSum', { dtype, axes, summed, accumulate: false, input, out });
}

/** A product of views, in as many parts as the driver asks for. */
export function multiply<M>(call: OpCall<M>, product: Product<M>): void {
  splitProduct<M>(
    {
      product: (plan) => call.run('product', plan),
      stridedSum: (plan) => call.run('stridedSum', plan),
      scratch: call.scratch,
    },
    product,
    call.runtime.driver.partDepth?.(product) ?? product.depth,
  );
}
