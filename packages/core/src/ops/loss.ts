import type { Operand } from '../api/operand.js';
import type { Tensor } from '../api/tensor.js';
import type { FaultSlot } from '../driver.js';
import { computeDtype, type Dtype, type RealDtype } from '../dtype.js';
import type { Source } from '../intake/source.js';
import type { Typed } from '../kernels.js';
import { choiceOption, type Options, readOptions } from '../options.js';
import type { Call, Output } from '../runtime/call.js';
import { formatShape, SCALAR, type Shape } from '../shape.js';
import { checkShape, realOrNumber } from './operands.js';
import { bundle, readOuts } from './results.js';

export type Reduction = 'none' | 'sum' | 'mean';

/**
 * A term's gradient scale is its `gradOutput`, over the divisor for a mean. With a divisor of 0 the loss is
 * `emptyMean` and every gradient is 0. Tensors here may have any real or integer dtype.
 */
export interface ReductionPlan<M> {
  reduction: Reduction;
  /** Replaces the mean's divisor. A tensor has one element. `null` unless the reduction is `'mean'`. */
  normalizer: number | Typed<M> | null;
  /** NaN or 0. */
  emptyMean: number;
  /** A tensor has the loss's shape. */
  gradOutput: number | Typed<M>;
}

/**
 * One plan serves the forward (no `grad`), the backward (no `loss`) and `WithGrad`. Any size may be 0.
 * On a fault, a reduced loss is NaN, and so are unreduced losses and gradients at the faulty positions.
 */
export interface LossPlan<M> extends ReductionPlan<M> {
  /** Of the input and its gradient. */
  dtype: RealDtype;
  /** In the compute dtype. */
  loss: M | null;
  /** May be the input itself. */
  grad: M | null;
  fault: FaultSlot<M> | null;
}

/** The options of every loss. */
export interface LossOptions {
  /** Default `'mean'`. A reduced loss has the shape `[]`. */
  reduction?: Reduction;
  /** A number or a one-element tensor that replaces the mean's divisor, such as a total over workers. */
  normalizer?: Operand;
  /** The loss when the mean's divisor is 0. Default `'nan'`. The gradient is then 0 either way. */
  emptyMean?: 'nan' | 'zero';
}

/** For an op with one result. */
export interface OutOption {
  /** A tensor to write the result into. */
  out?: Tensor;
}

/** For an op with several results. */
export interface OutsOption<Name extends string> {
  /** Tensors to write results into. */
  out?: { readonly [N in Name]?: Tensor };
}

/** What a `WithGrad` method adds to its loss's options. */
export interface WithGradOptions<Name extends string> extends OutsOption<'loss' | Name> {
  /** A number, or a tensor of the loss's shape. It scales the gradients, never the loss. Default 1. */
  gradOutput?: Operand;
}

export type LossTensor<H = unknown> = Tensor<'float32' | 'float64'> & H;
export type RealTensor<H = unknown> = Tensor<RealDtype> & H;

/** One of a loss's three methods. */
export interface LossForm {
  readonly kind: 'forward' | 'backward' | 'withGrad';
  readonly optionNames: readonly string[];
  readonly resultNames: readonly string[];
}

/** `gradients` are the backward's results; `extras` come with `WithGrad` alone. */
export function lossForms(
  ownOptions: readonly string[],
  gradients: readonly string[],
  extras: readonly string[] = [],
): Record<LossForm['kind'], LossForm> {
  const optionNames = ['reduction', ...ownOptions, 'normalizer', 'emptyMean', 'out'];
  return {
    forward: { kind: 'forward', optionNames, resultNames: ['loss'] },
    backward: { kind: 'backward', optionNames, resultNames: gradients },
    withGrad: {
      kind: 'withGrad',
      optionNames: [...optionNames, 'gradOutput'],
      resultNames: ['loss', ...gradients, ...extras],
    },
  };
}

const REDUCTIONS = ['mean', 'sum', 'none'] as const;
const EMPTY_MEANS = ['nan', 'zero'] as const;

/** What every loss does alike: its shared options, and the results that its form asks for. */
export class LossCall<M> {
  readonly options: Options;
  readonly reduction: Reduction;
  readonly emptyMean: number;
  readonly #call: Call<M>;
  readonly #resultNames: readonly string[];
  readonly #outs: Options | null;
  readonly #results: (Output<M> | null)[] = [];
  readonly #normalizer: Source<M> | number | null = null;
  readonly #gradOutput: Source<M> | number = 1;

  constructor(call: Call<M>, form: LossForm, gradOutput: unknown, givenOptions: unknown) {
    const { op } = call;
    const options = readOptions(op, givenOptions, form.optionNames);
    this.options = options;
    this.reduction = choiceOption(op, 'reduction', options.reduction, REDUCTIONS);
    this.emptyMean = choiceOption(op, 'emptyMean', options.emptyMean, EMPTY_MEANS) === 'nan' ? NaN : 0;
    this.#call = call;
    this.#resultNames = form.resultNames;
    this.#outs = form.resultNames.length > 1 ? readOuts(call, options.out, form.resultNames) : null;

    const scale = form.kind === 'backward' ? gradOutput : (options.gradOutput ?? 1);
    this.#gradOutput = typeof scale === 'number' ? scale : call.take('gradOutput', scale);
    const { normalizer } = options;
    if (normalizer === undefined || normalizer === null) return;
    if (this.reduction !== 'mean') call.refuse(`normalizer needs reduction 'mean', got '${this.reduction}'`);
    this.#normalizer = typeof normalizer === 'number' ? normalizer : call.take('normalizer', normalizer);
    if (typeof this.#normalizer !== 'number' && this.#normalizer.size !== 1) {
      call.refuse(`normalizer must have one element, got the shape ${formatShape(this.#normalizer.shape)}`);
    }
  }

  wants(name: string): boolean {
    return this.#resultNames.includes(name);
  }

  /** What the caller passed to hold that result. */
  given(name: string): unknown {
    return (this.#outs ? this.#outs[name] : this.options.out) ?? undefined;
  }

  normalizer(dtype: RealDtype): ReductionPlan<M>['normalizer'] {
    return this.#normalizer === null ? null : realOrNumber(this.#call, this.#normalizer, computeDtype(dtype));
  }

  gradOutput(unreducedShape: Shape, dtype: RealDtype): ReductionPlan<M>['gradOutput'] {
    const source = this.#gradOutput;
    if (typeof source !== 'number' && (this.reduction === 'none' || source.size !== 1)) {
      checkShape(this.#call, source, this.#lossShape(unreducedShape), "the loss's shape");
    }
    return realOrNumber(this.#call, source, computeDtype(dtype));
  }

  loss(unreducedShape: Shape, dtype: RealDtype): M | null {
    return this.output('loss', this.#lossShape(unreducedShape), computeDtype(dtype));
  }

  /** `null` if this form has no such result. */
  output(name: string, shape: Shape, dtype: Dtype, inPlaceOf?: string): M | null {
    const index = this.#resultNames.indexOf(name);
    if (index < 0) return null;
    const given = this.given(name);
    const label = given === undefined ? name : this.#outs ? `out.${name}` : 'out';
    return (this.#results[index] = this.#call.output(label, given, shape, dtype, inPlaceOf)).memory;
  }

  result(): unknown {
    return this.#outs ? bundle(this.#resultNames, this.#results) : this.#results[0]!.tensor;
  }

  #lossShape(unreducedShape: Shape): Shape {
    return this.reduction === 'none' ? unreducedShape : SCALAR;
  }
}
