import type { Operand } from '../api/operand.js';
import type { Owned } from '../api/tensor.js';
import { MATRIX_DTYPES, type MatrixDtype } from '../dtype.js';
import { type Options, readOptions } from '../options.js';
import type { CholeskySolvePlan } from '../plans/index.js';
import type { OpCall } from '../runtime/op-call.js';
import { adjoint, denseView } from '../views/matrix-view.js';
import type { Definitions } from './definition.js';
import {
  type Blend,
  explainDiagonal,
  FACTOR_OPTIONS,
  type FactorOptions,
  type Matrix,
  MatrixBatch,
  type MatrixTensor,
  NEGATED_LOWER,
} from './matrix.js';
import { checkShape, sharedDtype } from './operands.js';
import { bundle, type Given, type OutOption, type OutsOption, readOuts } from './results.js';
import { solveLayout } from './solve-layout.js';

export interface CholeskySolveGradients<H = unknown, D extends MatrixDtype = MatrixDtype> extends Owned {
  /** Of `rhs`. */
  grad: MatrixTensor<H, D>;
  gradFactor: MatrixTensor<H, D>;
}

export interface CholeskySolveOps<H> {
  /** A⁻¹ · rhs from the factor of A, for `rhs` of `[..., n, k]`. Batch axes broadcast. */
  choleskySolve<const X extends Operand = Operand, const Y extends Operand = Operand>(
    rhs: Y,
    factor: X,
    options?: Given<FactorOptions & OutOption>,
  ): MatrixTensor<H, Matrix<X, Y>>;
  /** The gradients of `choleskySolve`, each summed to its operand's shape. */
  choleskySolveBackward<const X extends Operand = Operand, const Y extends Operand = Operand>(
    gradOutput: Operand,
    rhs: Y,
    factor: X,
    options?: Given<FactorOptions & OutsOption<'grad' | 'gradFactor'>>,
  ): CholeskySolveGradients<H, Matrix<X, Y>>;
}

export function solveWith<M>(
  passes: CholeskySolvePlan<M>['passes'],
  call: OpCall<M>,
  b: unknown,
  l: unknown,
  options: Options,
): unknown {
  const rhsSource = call.take('rhs', b);
  const source = call.take('factor', l);
  const matrices = new MatrixBatch(
    call,
    source,
    sharedDtype(call, MATRIX_DTYPES, rhsSource, source),
    options,
  );
  const { dtype } = matrices;
  const { layout, columns } = solveLayout(call, dtype, rhsSource, source);
  const rhs = call.input(rhsSource, dtype);
  const factor = call.input(source, dtype);
  const { tensor, memory: out } = call.output('out', options.out, layout.shape, dtype);
  const info = matrices.info();
  if (matrices.isEmpty) return tensor;
  const solution = layout.isFolded(layout.shape) ? out : matrices.workspace(columns);
  const folded = layout.fold(rhs, rhsSource.shape, solution);
  matrices.solve(passes, factor, columns, folded, solution, info, matrices.fault(explainDiagonal));
  if (solution !== out) layout.unfold(solution, layout.shape, out);
  return tensor;
}

const GRADIENTS = ['grad', 'gradFactor'];
const NEGATED_UPPER: Blend = [
  [0, 0],
  [-1, 0],
  [-1, 0],
];

/** With Y = L⁻¹B, Z = L⁻¹G and X = L⁻ᴴY: grad = L⁻ᴴZ, and gradFactor is the lower triangle of -(grad Yᴴ + X Zᴴ). */
function backward<M>(call: OpCall<M>, g: unknown, b: unknown, l: unknown, givenOptions: unknown): unknown {
  const options = readOptions(call.op, givenOptions, FACTOR_OPTIONS);
  const outs = readOuts(call, options.out, GRADIENTS);
  const upstream = call.take('gradOutput', g);
  const rhsSource = call.take('rhs', b);
  const source = call.take('factor', l);
  const dtype = sharedDtype(call, MATRIX_DTYPES, rhsSource, source, upstream);
  const matrices = new MatrixBatch(call, source, dtype, options);
  const { layout, columns } = solveLayout(call, dtype, rhsSource, source);
  checkShape(call, upstream, layout.shape, "the solution's shape");
  const gradOutput = call.input(upstream, dtype);
  const rhs = call.input(rhsSource, dtype);
  const factor = call.input(source, dtype);
  const grad = call.output('out.grad', outs.grad, rhsSource.shape, dtype);
  const gradFactor = call.output('out.gradFactor', outs.gradFactor, source.shape, dtype);
  const info = matrices.info() ?? call.scratch(4 * matrices.batch);
  const gradFolded = layout.isFolded(rhsSource.shape) ? grad.memory : matrices.workspace(columns);

  const isFused =
    !matrices.isEmpty &&
    gradFolded === grad.memory &&
    call.canFuse('choleskySolveBackward') &&
    call.runFused(
      'choleskySolveBackward',
      matrices.plan(info, explainDiagonal, {
        factor,
        gradOutput,
        columns,
        rhs,
        gradRhs: grad.memory,
        out: gradFactor.memory,
      }),
    );
  if (!matrices.isEmpty && !isFused) {
    const { n, upper } = matrices;
    const addProduct = (left: M, right: M, accumulate: boolean): void => {
      const [first, second] = upper ? [right, left] : [left, right];
      matrices.multiply({
        left: denseView(first, n, columns),
        right: adjoint(denseView(second, n, columns)),
        depth: columns,
        needed: upper ? 'upper' : 'lower',
        accumulate,
        out: gradFactor.memory,
      });
    };
    const y = matrices.workspace(columns);
    const z = matrices.workspace(columns);
    matrices.solve(
      'forward',
      factor,
      columns,
      layout.fold(rhs, rhsSource.shape, y),
      y,
      info,
      matrices.fault(explainDiagonal),
    );
    matrices.solve('forward', factor, columns, layout.fold(gradOutput, layout.shape, z), z);
    matrices.solve('adjoint', factor, columns, z, gradFolded);
    addProduct(gradFolded, y, false);
    matrices.solve('adjoint', factor, columns, y, y);
    addProduct(y, z, true);
    matrices.blend(upper ? NEGATED_UPPER : NEGATED_LOWER, gradFactor.memory, gradFactor.memory, info);
  }
  if (gradFolded !== grad.memory) layout.unfold(gradFolded, rhsSource.shape, grad.memory);
  return bundle(GRADIENTS, [grad, gradFactor]);
}

export const choleskySolveOps: Definitions<CholeskySolveOps<unknown>> = {
  choleskySolve: {
    dtypes: MATRIX_DTYPES,
    kernels: ['choleskySolve', 'stridedSum'],
    method: (call, b, l, options) =>
      solveWith('both', call, b, l, readOptions(call.op, options, FACTOR_OPTIONS)),
    derivative: {
      operands: [
        { name: 'rhs', gradient: 'grad' },
        { name: 'factor', gradient: 'gradFactor' },
      ],
      optionNames: FACTOR_OPTIONS,
    },
  },
  choleskySolveBackward: {
    dtypes: MATRIX_DTYPES,
    kernels: ['choleskySolve', 'stridedSum', 'product', 'blend'],
    method: backward,
  },
};
