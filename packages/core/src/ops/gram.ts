import type { Booleans, Operand, SharedDtype } from '../api/operand.js';
import { BYTES_PER_ELEMENT } from '../dtype.js';
import { readOptions } from '../options.js';
import type { GramPlan, MatrixView } from '../plans/index.js';
import type { OpCall } from '../runtime/op-call.js';
import { readShape, sizeOf } from '../shape.js';
import { denseView, transposed } from '../views/matrix-view.js';
import { broadcastBatches, itemsOver } from './batches.js';
import type { Definitions } from './definition.js';
import { convertedInput, sharedDtype, takeOption } from './operands.js';
import {
  checkLastAxis,
  checkPoints,
  inChunks,
  POINT_DTYPES,
  type PointDtype,
  pointSets,
} from './point-sets.js';
import { multiply } from './primitives.js';
import type { Given, OutOption, RealTensor } from './results.js';

export interface GramOptions {
  /** `[..., rows]`, of any real dtype or booleans. Default 1. */
  weight?: Operand | Booleans | null;
  /** `[..., n]`. Default 0. */
  mean?: Operand | null;
}

export interface GramOps<H> {
  /** Σ weight · (x - mean)(x - mean)ᵀ over the rows of `x`, exactly symmetric. Batch axes broadcast. */
  gram<const X extends Operand = Operand, const Y extends Operand = Operand>(
    x: X,
    options?: Given<GramOptions & OutOption> & { mean?: Y | null },
  ): RealTensor<H, SharedDtype<PointDtype, X, Y>>;
}

const OPTIONS = ['weight', 'mean', 'out'];

function compose<M>(call: OpCall<M>, plan: GramPlan<M>): void {
  const { dtype, batch, n, x, mean, weight, out } = plan;
  const lower = call.scratch(batch * n * n * BYTES_PER_ELEMENT[dtype]);
  const addProduct = (left: MatrixView<M>, right: MatrixView<M>, depth: number, accumulate: boolean): void =>
    multiply(call, {
      dtype,
      batch,
      rows: n,
      columns: n,
      depth,
      left: transposed(left),
      right,
      out: denseView(lower, n, n),
      leftTriangle: 'full',
      rightTriangle: 'full',
      needed: 'lower',
      accumulate,
    });
  if (plan.rows === 0 || (!mean && !weight)) addProduct(x, x, plan.rows, false);
  else {
    inChunks(call, plan, weight ? 2 : 1, (chunk, first, [centred, weighted = null]) => {
      const right = denseView(centred!, chunk.rows, n);
      call.run(
        'centre',
        Object.assign(chunk, { weight: weight && { ...weight, offset: first }, out: right, weighted }),
      );
      addProduct(denseView(weighted ?? centred!, chunk.rows, n), right, chunk.rows, first > 0);
    });
  }
  call.run('blend', {
    dtype,
    batch,
    n,
    lower: [1, 0],
    diagonal: [1, 0],
    upper: [0, 1],
    info: null,
    input: lower,
    out,
  });
}

function forward<M>(call: OpCall<M>, given: unknown, givenOptions: unknown): unknown {
  const options = readOptions(call.op, givenOptions, OPTIONS);
  const x = call.take('x', given);
  const weight = takeOption(call, 'weight', options.weight, { takesBooleans: true });
  const mean = takeOption(call, 'mean', options.mean);
  const dtype = sharedDtype(call, POINT_DTYPES, x, mean);
  const [rows, n] = checkPoints(call, x);
  checkLastAxis(call, weight, rows, x);
  checkLastAxis(call, mean, n, x);
  const batch = broadcastBatches(call, [x, 2], weight && [weight, 1], mean && [mean, 1]);
  const points = { source: x, memory: call.input(x, dtype) };
  const centres = mean && { source: mean, memory: call.input(mean, dtype) };
  const weights = weight && convertedInput(call, weight, dtype);
  const shape = readShape(call.op, 'the result', [...batch, n, n]);
  const { tensor, memory: out } = call.output('out', options.out, shape, dtype);
  if (sizeOf(shape) === 0) return tensor;
  const plan = Object.assign(pointSets(call, dtype, batch, points, centres), {
    weight: weight && itemsOver(call, dtype, [weight, 1], weights!, batch),
    out,
  });
  if (!(rows > 0 && call.canFuse('gram') && call.runFused('gram', plan))) compose(call, plan);
  return tensor;
}

export const gramOps: Definitions<GramOps<unknown>> = {
  gram: { dtypes: POINT_DTYPES, kernels: ['centre', 'product', 'stridedSum', 'blend'], method: forward },
};
