import type { SharedDtype } from '../api/operand.js';
import type { Tensor } from '../api/tensor.js';
import { BYTES_PER_ELEMENT, type MatrixDtype } from '../dtype.js';
import { choiceOption, flagOption, type Options } from '../options.js';
import type { BlendFactors, CholeskySolvePlan, FaultSlot, MatrixPlan, Product } from '../plans/index.js';
import type { Explain } from '../runtime/faults.js';
import type { OpCall } from '../runtime/op-call.js';
import type { Source } from '../runtime/source.js';
import { formatShape, type Shape, sizeOf } from '../shape.js';
import { denseView } from '../views/matrix-view.js';
import { multiply } from './primitives.js';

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

/** The dtype of a matrix op, from the operands that share it. */
export type Matrix<X, Y = number, Z = number> = SharedDtype<MatrixDtype, X, Y, Z>;

export type MatrixTensor<H = unknown, D extends MatrixDtype = MatrixDtype> = Tensor<D> & H;

export const FAILURE_OPTIONS = ['onFailure', 'info'];
export const FACTOR_OPTIONS = ['upper', ...FAILURE_OPTIONS, 'out'];
const FAILURE_MODES = ['throw', 'nan'] as const;

export function explainPivot(name: string, remedy = 'add jitter'): Explain {
  return ({ index, value = 0 }) => {
    const cause =
      value < 0
        ? `pivot ${-value} is not finite, so the ${name} holds NaN or an infinity, or overflows; clean or rescale the data`
        : `${value ? `pivot ${value}` : 'a pivot'} is not a positive finite number; ${remedy}`;
    return `${name} ${index} of the batch is not positive definite: ${cause}, or pass onFailure: 'nan'`;
  };
}

export const explainDiagonal: Explain = ({ index, value }) =>
  `factor ${index} of the batch is singular: diagonal entry ${value} is 0 or not finite, or too near 0 to invert; ` +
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

/** Of `[n, depth]` by `[depth, n]`, into dense matrices. */
interface SquareProduct<M>
  extends
    Pick<Product<M>, 'left' | 'right' | 'depth' | 'needed'>,
    Partial<Pick<Product<M>, 'leftTriangle' | 'rightTriangle' | 'accumulate'>> {
  out: M;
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
  readonly #call: OpCall<M>;
  readonly #throws: boolean;
  readonly #givenInfo: unknown;

  constructor(
    call: OpCall<M>,
    { name, shape }: Pick<Source<M>, 'name' | 'shape'>,
    dtype: MatrixDtype,
    options: Options,
  ) {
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

  multiply(product: SquareProduct<M>): void {
    const {
      left,
      right,
      depth,
      needed,
      leftTriangle = 'full',
      rightTriangle = 'full',
      accumulate = false,
    } = product;
    const { dtype, batch, n } = this;
    const out = denseView(product.out, n, n);
    multiply(this.#call, {
      dtype,
      batch,
      rows: n,
      columns: n,
      depth,
      left,
      right,
      out,
      leftTriangle,
      rightTriangle,
      needed,
      accumulate,
    });
  }

  blend([lower, diagonal, upper]: Blend, input: M, out: M, info: M | null = null): void {
    const { dtype, batch, n } = this;
    this.#call.run('blend', { dtype, batch, n, lower, diagonal, upper, info, input, out });
  }
}
