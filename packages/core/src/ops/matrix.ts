import type { Tensor } from '../api/tensor.js';
import type { FaultSlot } from '../driver.js';
import { BYTES_PER_ELEMENT, type MatrixDtype } from '../dtype.js';
import type { Source } from '../intake/source.js';
import { choiceOption, flagOption, type Options } from '../options.js';
import type { BlendFactors } from '../primitives/blend.js';
import type { MatmulOperand, Triangle } from '../primitives/matmul.js';
import type { Call } from '../runtime/call.js';
import type { Explain } from '../runtime/faults.js';
import { formatShape, type Shape, sizeOf } from '../shape.js';
import type { CholeskySolvePlan } from './cholesky-solve.js';

/**
 * `batch` matrices of `[n, n]`; both counts are positive. A matrix that fails is a fault, and all of its output is
 * NaN, the unused triangle and imaginary parts included. The other matrices are finished regardless.
 */
export interface MatrixPlan<M> {
  dtype: MatrixDtype;
  batch: number;
  n: number;
  upper: boolean;
  /** An output: `int32`, one a matrix, 0 or the 1-based place of the failure. */
  info: M | null;
  /** `null` also when failures are not to be recorded. */
  fault: FaultSlot<M> | null;
}

/** The options of every call that can fail on a matrix. */
export interface FailureOptions {
  /** Default `'throw'`. Either way a failed matrix's results are NaN, and the others are right. */
  onFailure?: 'throw' | 'nan';
  /** An `int32` tensor of the batch's shape, to fill with 0 or the 1-based place of each failure. */
  info?: Tensor;
}

export interface FactorOptions extends FailureOptions {
  /** The triangle in use: A = UᴴU if true, and A = LLᴴ by default. The other one is never read. */
  upper?: boolean;
}

export type MatrixTensor<H = unknown> = Tensor<MatrixDtype> & H;

export const FAILURE_OPTIONS = ['onFailure', 'info'];
export const FACTOR_OPTIONS = ['upper', ...FAILURE_OPTIONS, 'out'];
const FAILURE_MODES = ['throw', 'nan'] as const;

export function explainPivot(name: string): Explain {
  return ({ index, value }) =>
    `${name} ${index} of the batch is not positive definite: pivot ${value} is not a positive finite number; ` +
    "add jitter, or pass onFailure: 'nan'";
}

export const explainDiagonal: Explain = ({ index, value }) =>
  `factor ${index} of the batch is singular: diagonal entry ${value} is 0 or not finite; ` +
  "pass onFailure: 'nan' to carry on with the others";

/** The factors below the diagonal, on it and above it. */
export type Blend = readonly [lower: BlendFactors, diagonal: BlendFactors, upper: BlendFactors];

export const ADJOINT: Blend = [
  [0, 1],
  [0, 1],
  [0, 1],
];
export const NEGATED_LOWER: Blend = [
  [-1, 0],
  [-1, 0],
  [0, 0],
];

export function operand<M>(memory: M, adjoint = false, triangle: Triangle = 'full'): MatmulOperand<M> {
  return { memory, adjoint, triangle };
}

/** A call's batch of square matrices, with the steps from which the matrix ops are composed. */
export class MatrixBatch<M> {
  readonly dtype: MatrixDtype;
  readonly shape: Shape;
  readonly batch: number;
  readonly n: number;
  readonly upper: boolean;
  /** Kernels take no empty batch or matrix. */
  readonly isEmpty: boolean;
  readonly #call: Call<M>;
  readonly #throws: boolean;
  readonly #givenInfo: unknown;

  constructor(call: Call<M>, { name, shape }: Source<M>, dtype: MatrixDtype, options: Options) {
    if (shape.length < 2 || shape.at(-1) !== shape.at(-2)) {
      call.refuse(`${name} must be square matrices, [..., n, n], got ${formatShape(shape)}`);
    }
    this.dtype = dtype;
    this.shape = shape;
    this.batch = sizeOf(shape, 0, shape.length - 2);
    this.n = shape.at(-1)!;
    this.upper = flagOption(call.op, 'upper', options.upper);
    this.isEmpty = this.batch === 0 || this.n === 0;
    this.#call = call;
    this.#throws = choiceOption(call.op, 'onFailure', options.onFailure, FAILURE_MODES) === 'throw';
    this.#givenInfo = options.info ?? undefined;
  }

  /** The caller's `info` tensor, as the call's last output. */
  info(): M | null {
    if (this.#givenInfo === undefined) return null;
    const output = this.#call.output('info', this.#givenInfo, this.shape.slice(0, -2), 'int32');
    output.diagnostic = true;
    if (this.n === 0 && this.batch > 0)
      this.#call.runtime.driver.upload(output.memory, new Uint8Array(4 * this.batch));
    return output.memory;
  }

  /** For the one kernel that checks the matrices. */
  fault(explain: Explain): FaultSlot<M> | null {
    return this.#throws ? this.#call.expectFaults(explain) : null;
  }

  /** For a kernel that checks the matrices. Spreading `rest` into a literal would cost microseconds a call. */
  plan<R extends object>(info: M | null, explain: Explain, rest: R): MatrixPlan<M> & R {
    const { dtype, batch, n, upper } = this;
    return Object.assign({ dtype, batch, n, upper, info, fault: this.fault(explain) }, rest);
  }

  workspace(columns = this.n): M {
    return this.#call.scratch(this.batch * this.n * columns * BYTES_PER_ELEMENT[this.dtype]);
  }

  solve(
    passes: CholeskySolvePlan<M>['passes'],
    factor: M,
    columns: number,
    rhs: M,
    out: M,
    info: M | null = null,
    fault: FaultSlot<M> | null = null,
  ): void {
    const { dtype, batch, n, upper } = this;
    this.#call.run('choleskySolve', {
      dtype,
      batch,
      n,
      upper,
      passes,
      factor,
      columns,
      rhs,
      out,
      info,
      fault,
    });
  }

  /** Of `[n, depth]` by `[depth, n]`. */
  multiply(
    left: MatmulOperand<M>,
    right: MatmulOperand<M>,
    depth: number,
    needed: Triangle,
    out: M,
    accumulate = false,
  ): void {
    const { dtype, batch, n } = this;
    this.#call.run('matmul', {
      dtype,
      batch,
      rows: n,
      columns: n,
      depth,
      left,
      right,
      accumulate,
      needed,
      out,
    });
  }

  blend([lower, diagonal, upper]: Blend, input: M, out: M, info: M | null = null): void {
    const { dtype, batch, n } = this;
    this.#call.run('blend', { dtype, batch, n, lower, diagonal, upper, info, input, out });
  }
}
