import { type Options, readOptions } from '../options.js';
import type { Call, Output } from '../runtime/call.js';
import { DeviceTensor, DISPOSE } from '../runtime/tensor.js';

/** The tensors that the caller passed in `out`, for an op with several results. */
export function readOuts<M>(call: Call<M>, out: unknown, names: readonly string[]): Options {
  if (DeviceTensor.handleOf(out)) {
    call.refuse(
      `out must be an object with any of ${names.join(', ')}, as in { out: { grad } }, got a tensor`,
    );
  }
  return readOptions(call.op, out, names, 'out');
}

/** Several results as one object, which owns those that the call made. */
export function bundle<M>(names: readonly string[], outputs: readonly (Output<M> | null)[]): object {
  const result: Record<string | symbol, unknown> = {};
  for (let i = 0; i < names.length; i++) result[names[i]!] = outputs[i]?.tensor ?? null;
  result.dispose = result[DISPOSE] = (): void => {
    for (const output of outputs) if (output?.fresh) output.tensor.dispose();
  };
  return result;
}
