import type { SharedDtype } from '../api/operand.js';
import type { Owned, Tensor } from '../api/tensor.js';
import type { ComputeDtype, RealDtype } from '../dtype.js';
import { type Options, readOptions } from '../options.js';
import type { OpCall, Output } from '../runtime/op-call.js';
import { DeviceTensor, DISPOSE } from '../runtime/tensor.js';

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

type NullableOut<Out> = Out extends Tensor ? Out | null : { [Name in keyof Out]: Out[Name] | null } | null;

/** Options as a call takes them: a label may be a bigint, and a tensor to write into may be `null` for none. */
export type Given<O> = {
  [Name in keyof O]: Name extends 'ignoreIndex' | 'backgroundIndex' | 'blank'
    ? O[Name] | bigint
    : Name extends 'out' | 'info'
      ? NullableOut<O[Name]>
      : O[Name];
};

/** The dtype of a real op, from the operands that share it. */
export type Real<X, Y = number, Z = number> = SharedDtype<RealDtype, X, Y, Z>;

export type LossTensor<H = unknown, D extends RealDtype = RealDtype> = Tensor<ComputeDtype<D>> & H;
export type RealTensor<H = unknown, D extends RealDtype = RealDtype> = Tensor<D> & H;

export interface LossResult<H = unknown, D extends RealDtype = RealDtype> extends Owned {
  loss: LossTensor<H, D>;
  grad: RealTensor<H, D>;
}

/** The tensors that the caller passed in `out`, for an op with several results. */
export function readOuts<M>(call: OpCall<M>, out: unknown, names: readonly string[]): Options {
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
