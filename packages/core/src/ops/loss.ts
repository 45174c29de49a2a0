import type { Operand } from '../api/operand.js';
import { computeDtype, type Dtype, type RealDtype } from '../dtype.js';
import { choiceOption, type Options, readOptions } from '../options.js';
import type { AnyKernelName, Fault, Reduction, ReductionPlan } from '../plans/index.js';
import type { OpCall, Output } from '../runtime/op-call.js';
import type { Source } from '../runtime/source.js';
import { formatShape, SCALAR, type Shape } from '../shape.js';
import type { OpDefinition, OperandRole } from './definition.js';
import { checkShape, realOrNumber } from './operands.js';
import { bundle, type OutsOption, readOuts } from './results.js';

/** The options of every loss. */
export interface LossOptions {
  /** Default `'mean'`. A reduced loss has the shape `[]`. */
  reduction?: Reduction;
  /** A number or a one-element tensor that replaces the mean's divisor, such as a total over workers. */
  normalizer?: Operand;
  /** The loss when the mean's divisor is 0. Default `'nan'`. The gradient is then 0 either way. */
  emptyMean?: 'nan' | 'zero';
}

/** What a `WithGrad` method adds to its loss's options. */
export interface WithGradOptions<Name extends string> extends OutsOption<'loss' | Name> {
  /** A number, or a tensor of the loss's shape. It scales the gradients, never the loss. Default 1. */
  gradOutput?: Operand;
}

/** One of a loss's three methods. */
interface LossForm {
  readonly kind: 'forward' | 'backward' | 'withGrad';
  readonly optionNames: readonly string[];
  readonly resultNames: readonly string[];
}

const REDUCTIONS = ['mean', 'sum', 'none'] as const;
const EMPTY_MEANS = ['nan', 'zero'] as const;

/** What every loss does alike: its shared options, and the results that its form asks for. */
export class LossRequest<M> {
  readonly options: Options;
  readonly reduction: Reduction;
  readonly emptyMean: number;
  readonly #call: OpCall<M>;
  readonly #resultNames: readonly string[];
  readonly #outs: Options | null;
  readonly #results: (Output<M> | null)[];
  readonly #normalizer: Source<M> | number | null = null;
  readonly #gradOutput: Source<M> | number = 1;

  constructor(call: OpCall<M>, form: LossForm, gradOutput: unknown, givenOptions: unknown) {
    const { op } = call;
    const options = readOptions(op, givenOptions, form.optionNames);
    this.options = options;
    this.reduction = choiceOption(op, 'reduction', options.reduction, REDUCTIONS);
    this.emptyMean = choiceOption(op, 'emptyMean', options.emptyMean, EMPTY_MEANS) === 'nan' ? NaN : 0;
    this.#call = call;
    this.#resultNames = form.resultNames;
    this.#results = Array<Output<M> | null>(form.resultNames.length);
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
    const { out } = this.options;
    return (out && this.#outs ? this.#outs[name] : out) ?? undefined;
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

export interface LossDefinition {
  readonly dtypes: readonly Dtype[];
  readonly kernels: readonly AnyKernelName[];
  /** What the gradients need besides. */
  readonly gradientKernels?: readonly AnyKernelName[];
  /** Two or three. */
  readonly operands: readonly OperandRole[];
  /** Beyond those of every loss. */
  readonly options: readonly string[];
  readonly variableOptions?: readonly OperandRole[];
  /** Results that come with `WithGrad` alone. */
  readonly extras?: readonly string[];
  /** Makes the results that `loss` wants. */
  run<M>(call: OpCall<M>, loss: LossRequest<M>, a: unknown, b: unknown, c: unknown): void;
}

/** A loss's three methods. */
export function lossDefinitions<Name extends string>(
  name: Name,
  {
    dtypes,
    kernels,
    gradientKernels = [],
    operands,
    options,
    variableOptions = [],
    extras = [],
    run,
  }: LossDefinition,
): Record<Name | `${Name}Backward` | `${Name}WithGrad`, OpDefinition> {
  const optionNames = ['reduction', ...options, 'normalizer', 'emptyMean', 'out'];
  const roles = [...operands.flatMap((role) => role.fields ?? [role]), ...variableOptions];
  const gradients = roles.flatMap(({ gradient }) => (gradient?.startsWith('grad') ? [gradient] : []));
  const forward: LossForm = { kind: 'forward', optionNames, resultNames: ['loss'] };
  const backward: LossForm = { kind: 'backward', optionNames, resultNames: gradients };
  const withGrad: LossForm = {
    kind: 'withGrad',
    optionNames: [...optionNames, 'gradOutput'],
    resultNames: ['loss', ...gradients, ...extras],
  };
  function method<M>(
    call: OpCall<M>,
    form: LossForm,
    gradOutput: unknown,
    a: unknown,
    b: unknown,
    c: unknown,
    d: unknown,
  ): unknown {
    const loss = new LossRequest(call, form, gradOutput, operands.length === 2 ? c : d);
    run(call, loss, a, b, c);
    return loss.result();
  }
  const withGradients = { dtypes, kernels: [...kernels, ...gradientKernels] };
  const definitions: Record<string, OpDefinition> = {
    [name]: {
      dtypes,
      kernels,
      method: (call, a, b, c, d) => method(call, forward, 1, a, b, c, d),
      derivative: { operands, variableOptions, optionNames },
    },
    [`${name}Backward`]: {
      ...withGradients,
      method: (call, g, a, b, c, d) => method(call, backward, g, a, b, c, d),
    },
    [`${name}WithGrad`]: {
      ...withGradients,
      method: (call, a, b, c, d) => method(call, withGrad, 1, a, b, c, d),
    },
  };
  return definitions;
}

/** The message for an element of an operand that breaks a rule. */
export function explainElement(name: string, rule: string): (fault: Fault) => string {
  return ({ index, value }) =>
    `${name} at flat index ${index} must be ${rule}${value === undefined ? '' : `, got ${value}`}`;
}
