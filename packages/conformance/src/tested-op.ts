import type { Dtype, GaussianProcessKernel, OpName } from '@loglik/core';
import type { PlanExtension } from '@loglik/core/backend';
import type { Case, Spec } from './cases/case.js';
import type { ClassSpec } from './cases/class-rows.js';
import { fromValues, isHostArray, type HostArray } from './host-array.js';
import { isComplex, isInteger } from './precision.js';
import type { Random } from './random.js';
import type { Reference } from './reference/outcome.js';
import { isModel, mapArrays, type Model, type Options, type TestCall } from './test-call.js';

/** A method of `Backend`. */
export interface Method {
  name: string;
  /** The reference's results that it returns: a tensor if there is one, else an object of them. */
  results: readonly string[];
  /** Where it takes a loss's `gradOutput`. */
  gradOutput?: 'operand' | 'option';
}

/** The methods that one reference and one table of cases serve. */
export interface Suite<Name extends string = string> {
  name: Name;
  /** The last gives the most results. */
  methods: readonly Method[];
  reference: Reference;
  cases(): Case[];
  /** An option that a driver honours only if it lists the extension, and otherwise refuses. */
  extension?: { name: PlanExtension; isUsedBy(call: TestCall): boolean };
  /** Operands that need a kernel which a driver may lack, although it has the op. It then refuses them, and `sample`. */
  kernel?: { name: string; sample: TestCall; isUsedBy(call: TestCall): boolean };
}

export interface TileSpec extends ClassSpec {
  /** For rows of features. */
  classes?: number;
}

/** All that the generic tests know of an op. */
export interface TestedOp<Name extends string = string> extends Suite<Name> {
  dtypes: readonly Dtype[];
  /**
   * What a shape means to it: any elements, classes along `axis`, rows of classes or of features along the last axis, or
   * a batch of square matrices, of utterances, of sets of points or of series.
   */
  layout: 'elements' | 'classes' | 'rows' | 'features' | 'matrices' | 'utterances' | 'points' | 'series';
  /** It is built from other ops' kernels, so the largest sizes add nothing. */
  isComposed?: boolean;
  /** The operands of its smallest call, in order and under the names that messages give them. */
  smallest: Readonly<Record<string, HostArray>>;
  /** The operand after those, if it takes a kernel. */
  smallestKernel?: GaussianProcessKernel;
  /** Or if it takes a state-space model. */
  smallestModel?: Model;
  /** What that call needs to give every result. */
  smallestSettings?: Options;
  /** The options of that call, which are operands of the same dtype. */
  smallestOptions?: Readonly<Record<string, HostArray>>;
  /** A value that is a data error as the last element of one of those operands, which the message names unless it `blames` another. */
  badValue?: { operand: string; value: number; blames?: string };
  /** The gradient's `out` may be the input. */
  worksInPlace?: boolean;
  /** `target` may hold booleans. */
  takesBooleans?: boolean;
  /** A call with no data error, whose options are drawn at random. */
  randomCall(spec: Spec, random: Random): TestCall;
  /** A call to repeat along its first axis until it is huge. A loss takes the mean, whose count is then huge too. */
  tileCall(spec: TileSpec, random: Random): TestCall;
}

type Definition = Omit<TestedOp, 'name' | 'methods'>;

export function plainOp<const Name extends OpName>(
  name: Name,
  { results = ['result'], ...definition }: Definition & { results?: string[] },
): TestedOp<Name> {
  return { ...definition, name, methods: [{ name, results }] };
}

/** A forward, its `Backward`, which gives the `gradients`, and its `WithGrad`, which adds the loss and the `extras`. */
export function lossOp<const Name extends OpName>(
  name: Name,
  {
    gradients = ['grad'],
    extras = [],
    ...definition
  }: Definition & { gradients?: string[]; extras?: string[] },
): TestedOp<Name> {
  const methods: Method[] = [
    { name, results: ['loss'] },
    { name: `${name}Backward`, results: gradients, gradOutput: 'operand' },
    { name: `${name}WithGrad`, results: ['loss', ...gradients, ...extras], gradOutput: 'option' },
  ];
  return { ...definition, name, methods };
}

export const fullestMethod = ({ methods }: Suite): Method => methods.at(-1)!;

export const isLoss = (op: Suite): boolean => fullestMethod(op).gradOutput !== undefined;

/** The smallest call, with its floats in `dtype`. */
export function smallestCall(
  { smallest, smallestKernel, smallestModel, smallestSettings, smallestOptions = {} }: TestedOp,
  dtype: Dtype = 'float32',
): TestCall {
  const convert = ({ shape, dtype: given, data }: HostArray): HostArray => {
    if (isInteger(given)) return fromValues(shape, given, data);
    return fromValues(shape, dtype, isComplex(dtype) ? Array.from(data).flatMap((re) => [re, 0]) : data);
  };
  const options = Object.entries(smallestOptions).map(([name, array]) => [name, convert(array)]);
  const described = smallestKernel ?? (mapArrays(smallestModel, convert) as Model | undefined);
  const operands = [...Object.values(smallest).map(convert), ...(described ? [described] : [])];
  return { operands, options: { ...smallestSettings, ...Object.fromEntries(options) } };
}

/** The smallest call, with the op's `badValue` in it. */
export function faultyCall(op: TestedOp): TestCall {
  const call = smallestCall(op);
  const { operand, value } = op.badValue!;
  namedArray(op, call, operand)!.data.fill(value, -1);
  return call;
}

/** The operand, part of the model or option of that name. */
export function namedArray(
  { smallest }: TestedOp,
  { operands, options }: TestCall,
  name: string,
): HostArray | undefined {
  const named = {
    ...options,
    ...operands.find(isModel),
    ...Object.fromEntries(Object.keys(smallest).map((each, i) => [each, operands[i]])),
  };
  const found: unknown = Reflect.get(named, name);
  return isHostArray(found) ? found : undefined;
}
