import type { MatrixDtype } from '../dtype.js';
import { LoglikError } from '../errors.js';
import { allocateHost, STORAGE } from '../intake/typed-array.js';
import { MAX_AXES } from '../limits.js';
import type { ConvertPlan, Product, ProductPlan, StridedAxis, StridedSumPlan } from '../plans/index.js';
import { upload } from '../runtime/host-memory.js';
import type { OpCall } from '../runtime/op-call.js';
import { type ProductSteps, splitProduct } from '../steps/split-product.js';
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

/** For results that come from no data. It fills from the host, so it is slow. */
export function fill<M>(
  call: OpCall<M>,
  dtype: 'float32' | 'float64',
  size: number,
  value: number,
  out: M,
): void {
  if (size === 0) return;
  const values = allocateHost(call.op, STORAGE[dtype], size) as Float64Array;
  upload(call.runtime.driver, out, values.fill(value));
}

class CallSteps<M> implements ProductSteps<M> {
  constructor(readonly call: OpCall<M>) {}
  product(plan: ProductPlan<M>): void {
    this.call.run('product', plan);
  }
  stridedSum(plan: StridedSumPlan<M>): void {
    this.call.run('stridedSum', plan);
  }
  convert(plan: ConvertPlan<M>): void {
    this.call.run('convert', plan);
  }
  scratch(bytes: number): M {
    return this.call.scratch(bytes);
  }
}

/** A product of views, in as many parts as the driver asks for. */
export function multiply<M>(call: OpCall<M>, product: Product<M>): void {
  splitProduct(new CallSteps(call), product, call.runtime.driver.partDepth?.(product) ?? product.depth);
}
