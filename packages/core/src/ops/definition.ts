import type { Dtype } from '../dtype.js';
import type { AnyKernelName, PlanExtension } from '../plans/index.js';
import type { OpCall } from '../runtime/op-call.js';

/** Takes the caller's arguments unchecked. */
export type Method = <M>(
  call: OpCall<M>,
  a: unknown,
  b: unknown,
  c: unknown,
  d: unknown,
  e: unknown,
) => unknown;

export interface OperandRole {
  readonly name: string;
  /**
   * The result of the backward that is its gradient; a lone result is `grad`. `'negatedGrad'` is for an operand that is
   * subtracted from the first: it gets `-grad`, summed to its shape. `null` is for a constant.
   */
  readonly gradient: 'grad' | `grad${Capitalize<string>}` | 'negatedGrad' | null;
  /** With `'negatedGrad'`: the first operand may broadcast too. The two can swap places, which gives this one's gradient. */
  readonly swapsWithFirst?: true;
  /** It holds labels when its rank is lower than the first operand's. */
  readonly mayBeLabels?: true;
  /** It may be a plain number, which has no gradient. */
  readonly mayBeNumber?: true;
  /** It is a description that holds no tensor, so autograd passes it on as it is. */
  readonly isPlainData?: true;
  /** It is a field that may be left out. */
  readonly isOptional?: true;
  /** It is an object of these operands, each with a gradient of its own. */
  readonly fields?: readonly OperandRole[];
}

/** What a framework's autograd needs of an op `f`, whose backward is `fBackward(gradOutput, ...operands, options)`. */
export interface Derivative {
  readonly operands: readonly OperandRole[];
  /** Options that are operands with a gradient. */
  readonly variableOptions?: readonly OperandRole[];
  /** The options that both take. */
  readonly optionNames: readonly string[];
  /** The backward takes the forward's result in place of the first operand. */
  readonly takesOutput?: true;
}

export interface OpDefinition {
  /** The float dtypes that it takes. */
  readonly dtypes: readonly Dtype[];
  /** The kernels that it needs of a backend. */
  readonly kernels: readonly AnyKernelName[];
  /** The extensions that it needs of a backend. */
  readonly extensions?: readonly PlanExtension[];
  readonly method: Method;
  /** Given for a forward that has a backward. */
  readonly derivative?: Derivative;
}

/** A definition for each method of the interface `T`. */
export type Definitions<T> = { readonly [K in keyof T]: OpDefinition };

export const INPUT: OperandRole = { name: 'input', gradient: 'grad' };
