import type { Backend, Operand, Tensor } from '@loglik/core';
import { encode, isHostArray, type HostArray } from './host-array.js';
import { isModel, mapArrays, type TestCall } from './test-call.js';
import type { Method } from './tested-op.js';

/** The results by name. */
export type Results = Record<string, Tensor | null>;

/** Where a call's host arrays and outputs are. */
export interface Placement {
  operand(array: HostArray): Operand;
  out?: Results;
  info?: Tensor;
}

/** A method's operands in order, and its options. */
export interface Arguments {
  operands: unknown[];
  options: Record<string, unknown>;
}

const onlyResult = ({ results }: Method): string | undefined =>
  results.length === 1 ? results[0] : undefined;

export function argumentsOf(method: Method, call: TestCall, { operand, out, info }: Placement): Arguments {
  const place = (value: unknown): unknown => mapArrays(value, operand);
  const only = onlyResult(method);
  const operands = call.operands.map(place);
  const options = Object.fromEntries(Object.entries(call.options).map(([key, value]) => [key, place(value)]));
  if (method.gradOutput === 'operand') operands.unshift(place(call.gradOutput ?? 1));
  if (method.gradOutput === 'option' && call.gradOutput !== undefined)
    options.gradOutput = place(call.gradOutput);
  if (out) options.out = only ? out[only] : out;
  if (info) options.info = info;
  return { operands, options };
}

/** Calls a method, whatever its signature, and gives what it returns. */
export function callMethod(
  backend: Backend,
  { name }: Method,
  operands: unknown[],
  options: unknown,
): unknown {
  const methods = backend as unknown as Record<string, (...args: unknown[]) => unknown>;
  return methods[name]!(...operands, options);
}

/** What a method returned, by name. */
export function resultsOf(method: Method, returned: unknown): Results {
  const only = onlyResult(method);
  if (only) return { [only]: returned as Tensor };
  return Object.fromEntries(
    method.results.map((name) => [name, (returned as Results)[name] as Tensor | null]),
  );
}

export function invoke(backend: Backend, method: Method, call: TestCall, placement: Placement): Results {
  const { operands, options } = argumentsOf(method, call, placement);
  return resultsOf(method, callMethod(backend, method, operands, options));
}

/** Places each host array in a new tensor. */
export const uploadTo = (backend: Backend) => (array: HostArray) => backend.tensor(encode(array));

/** Every host array of a call. */
export function arraysOf(call: TestCall): HostArray[] {
  const operands = call.operands.flatMap((operand): unknown[] =>
    isModel(operand) ? Object.values(operand) : [operand],
  );
  return [...operands, ...Object.values(call.options), call.gradOutput].filter(isHostArray);
}

/** A tensor's values as numbers. */
export async function readNumbers(tensor: Tensor): Promise<ArrayLike<number>> {
  const values = await tensor.read();
  return values instanceof BigInt64Array ? Float64Array.from(values, Number) : values;
}

/** A second tensor on the same device memory, which knows of no data error: what a framework would see. */
export function handOff(backend: Backend, tensor: Tensor): Tensor | undefined {
  const { shape, dtype } = tensor;
  if (tensor.size === 0) return undefined;
  if ('buffer' in tensor) return backend.wrap({ buffer: tensor.buffer as object, shape, dtype });
  if ('pointer' in tensor) return backend.wrap({ pointer: tensor.pointer as bigint, shape, dtype });
  return undefined;
}
