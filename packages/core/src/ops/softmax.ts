import type { Operand } from '../api/operand.js';
import { isHalf, REAL_DTYPES, type RealDtype } from '../dtype.js';
import { choiceOption, readOptions } from '../options.js';
import type { OpCall } from '../runtime/op-call.js';
import type { Source } from '../runtime/source.js';
import { type AxisOption, classLayout, readClassAxis } from './class-loss.js';
import type { Definitions, Method } from './definition.js';
import { sharedDtype } from './operands.js';
import type { Given, OutOption, Real, RealTensor } from './results.js';

export interface SoftmaxOptions extends AxisOption {
  /** Of the result: the input's by default, or `'float32'` for 16-bit input. */
  dtype?: RealDtype;
}

export interface SoftmaxOps<H> {
  /** Probabilities along the class axis. */
  softmax<const X extends Operand = Operand>(
    input: X,
    options?: Given<AxisOption & OutOption & { dtype?: undefined }>,
  ): RealTensor<H, Real<X>>;
  softmax<const X extends Operand = Operand>(
    input: X,
    options: Given<AxisOption & OutOption & { dtype: 'float32' }>,
  ): RealTensor<H, 'float32'>;
  softmax<const X extends Operand = Operand>(
    input: X,
    options?: Given<SoftmaxOptions & OutOption>,
  ): RealTensor<H>;
}

export const SOFTMAX_OPTIONS = ['axis', 'dtype', 'out'];

/** The dtype of the operands. Plain numbers take it from the `dtype` option, which may otherwise only widen it. */
export function readSoftmaxDtype<M>(
  call: OpCall<M>,
  given: unknown,
  source: Source<M>,
  other: Source<M> | null,
): RealDtype {
  const dtype = sharedDtype(call, REAL_DTYPES, source, other);
  if (given === undefined) return dtype;
  const wanted = choiceOption(call.op, 'dtype', given, REAL_DTYPES as [RealDtype, ...RealDtype[]]);
  call.runtime.checkDtype(call.op, 'dtype', wanted);
  if (!source.dtype && !other?.dtype) return wanted;
  if (wanted === dtype || (wanted === 'float32' && isHalf(dtype))) return dtype;
  const rule = `${dtype}${isHalf(dtype) ? ' or float32' : ''}, since ${source.name} is ${dtype}`;
  return call.refuse(
    `dtype must be ${rule}, got ${wanted}; convert ${source.name} with tensor(values, { dtype })`,
  );
}

export function softmaxMethod(kernel: 'softmax' | 'logSoftmax'): Method {
  return (call, x, givenOptions) => {
    const options = readOptions(call.op, givenOptions, SOFTMAX_OPTIONS);
    const source = call.take('input', x);
    const dtype = readSoftmaxDtype(call, options.dtype, source, null);
    const widens = options.dtype === 'float32' && isHalf(dtype);
    const { outer, classes, inner } = classLayout(source.shape, readClassAxis(call, source, options.axis));
    const input = call.input(source, dtype);
    const { tensor, memory: out } = call.output('out', options.out, source.shape, widens ? 'float32' : dtype);
    if (source.size > 0) call.run(kernel, { dtype, widens, outer, classes, inner, input, out });
    return tensor;
  };
}

export const softmaxOps: Definitions<SoftmaxOps<unknown>> = {
  softmax: { dtypes: REAL_DTYPES, kernels: ['softmax'], method: softmaxMethod('softmax') },
};
