import type { Operand, SharedDtype } from '../api/operand.js';
import { readOptions } from '../options.js';
import type { MahalanobisPlan } from '../plans/index.js';
import type { OpCall } from '../runtime/op-call.js';
import { formatShape, readShape, sizeOf } from '../shape.js';
import { denseView, placed, transposed } from '../views/matrix-view.js';
import { broadcastBatches, itemsOver } from './batches.js';
import type { Definitions } from './definition.js';
import { explainDiagonal, FACTOR_OPTIONS, type FactorOptions, MatrixBatch } from './matrix.js';
import { checkEmptyRows, sharedDtype, takeOption } from './operands.js';
import {
  checkLastAxis,
  checkPoints,
  inChunks,
  POINT_DTYPES,
  type PointDtype,
  pointSets,
} from './point-sets.js';
import { fill } from './primitives.js';
import type { Given, OutOption, RealTensor } from './results.js';

export interface MahalanobisOptions extends FactorOptions {
  /** `[..., n]`. Default 0. */
  mean?: Operand | null;
}

export interface MahalanobisOps<H> {
  /** (x - mean)ᵀA⁻¹(x - mean) for each row of `x`, from the factor of A, with no square root. Batch axes broadcast. */
  mahalanobis<const X extends Operand = Operand, const Y extends Operand = Operand>(
    x: Y,
    factor: X,
    options?: Given<MahalanobisOptions & OutOption>,
  ): RealTensor<H, SharedDtype<PointDtype, X, Y>>;
}

const OPTIONS = ['mean', ...FACTOR_OPTIONS];

function compose<M>(call: OpCall<M>, plan: MahalanobisPlan<M>): void {
  const { dtype, batch, n, upper, factor, sharesFactor } = plan;
  inChunks(call, plan, 1, (chunk, first, [workspace]) => {
    const { rows } = chunk;
    // Each point is a column, and the sets that share a factor lie side by side.
    const columns = sharesFactor ? batch * rows : rows;
    const points = placed(transposed(denseView(workspace!, n, columns)), 0, sharesFactor ? rows : n * rows);
    call.run('centre', Object.assign(chunk, { weight: null, out: points, weighted: null }));
    call.run('choleskySolve', {
      dtype,
      batch: sharesFactor ? 1 : batch,
      n,
      upper,
      passes: 'forward',
      factor,
      columns,
      rhs: workspace!,
      out: workspace!,
      info: null,
      fault: null,
    });
    const out = { memory: plan.out, offset: first, batchStride: plan.rows };
    call.run('sumOfSquares', { dtype, batch, rows, n, input: points, out });
  });
}

function forward<M>(call: OpCall<M>, given: unknown, l: unknown, givenOptions: unknown): unknown {
  const options = readOptions(call.op, givenOptions, OPTIONS);
  const x = call.take('x', given);
  const source = call.take('factor', l);
  const mean = takeOption(call, 'mean', options.mean);
  const dtype = sharedDtype(call, POINT_DTYPES, x, source, mean);
  const matrices = new MatrixBatch(call, source, dtype, options);
  const [rows, n] = checkPoints(call, x);
  if (n !== matrices.n)
    call.refuse(
      `x must be [..., rows, ${matrices.n}] for factor ${formatShape(source.shape)}, got ${formatShape(x.shape)}`,
    );
  checkLastAxis(call, mean, n, x);
  const batch = broadcastBatches(call, [x, 2], [source, 2], mean && [mean, 1]);
  const shape = readShape(call.op, 'the result', [...batch, rows]);
  checkEmptyRows(call, x, shape);
  const points = { source: x, memory: call.input(x, dtype) };
  const centres = mean && { source: mean, memory: call.input(mean, dtype) };
  const factors = call.input(source, dtype);
  const { tensor, memory: out } = call.output('out', options.out, shape, dtype);
  const info = matrices.info();
  if (matrices.isEmpty) {
    fill(call, dtype, sizeOf(shape), 0, out);
    return tensor;
  }
  const noColumns = call.scratch(0);
  matrices.solve('forward', factors, 0, noColumns, noColumns, info, matrices.fault(explainDiagonal));
  if (sizeOf(shape) === 0) return tensor;
  const plan = Object.assign(pointSets(call, dtype, batch, points, centres), {
    upper: matrices.upper,
    factor: itemsOver(call, dtype, [source, 2], factors, batch).memory,
    sharesFactor: matrices.batch === 1,
    out,
  });
  if (!(call.canFuse('mahalanobis') && call.runFused('mahalanobis', plan))) compose(call, plan);
  return tensor;
}

export const mahalanobisOps: Definitions<MahalanobisOps<unknown>> = {
  mahalanobis: {
    dtypes: POINT_DTYPES,
    kernels: ['centre', 'choleskySolve', 'sumOfSquares', 'stridedSum'],
    method: forward,
  },
};
