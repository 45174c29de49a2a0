import type { Operand } from '../api/operand.js';
import { REAL_DTYPES, type RealDtype } from '../dtype.js';
import { readOptions } from '../options.js';
import type { Call } from '../runtime/call.js';
import { type AxisOption, type ClassLayout, classLayout, readClassAxis } from './class-loss.js';
import type { Definitions } from './definition.js';
import type { OutOption, RealTensor } from './loss.js';
import { checkShape, sharedDtype } from './operands.js';

/** Never empty. */
export interface LogSoftmaxPlan<M> extends ClassLayout {
  dtype: RealDtype;
  input: M;
  out: M;
}

/** out = gradOutput - exp(output) · Σ gradOutput. Never empty. */
export interface LogSoftmaxBackwardPlan<M> extends ClassLayout {
  dtype: RealDtype;
  gradOutput: M;
  output: M;
  out: M;
}

export interface LogSoftmaxOps<H> {
  /** Log-probabilities along the class axis, in the input's dtype. */
  logSoftmax(input: Operand, options?: AxisOption & OutOption): RealTensor<H>;
  /** The gradient of `logSoftmax`, from its `output`. */
  logSoftmaxBackward(gradOutput: Operand, output: Operand, options?: AxisOption & OutOption): RealTensor<H>;
}

const OPTIONS = ['axis', 'out'];

function forward<M>(call: Call<M>, x: unknown, givenOptions: unknown): unknown {
  const options = readOptions(call.op, givenOptions, OPTIONS);
  const source = call.take('input', x);
  const dtype = sharedDtype(call, REAL_DTYPES, source);
  const { outer, classes, inner } = classLayout(source.shape, readClassAxis(call, source, options.axis));
  const input = call.input(source, dtype);
  const { tensor, memory: out } = call.output('out', options.out, source.shape, dtype);
  if (source.size > 0) call.run('logSoftmax', { dtype, outer, classes, inner, input, out });
  return tensor;
}

function backward<M>(call: Call<M>, g: unknown, y: unknown, givenOptions: unknown): unknown {
  const options = readOptions(call.op, givenOptions, OPTIONS);
  const upstream = call.take('gradOutput', g);
  const source = call.take('output', y);
  const dtype = sharedDtype(call, REAL_DTYPES, source, upstream);
  const { outer, classes, inner } = classLayout(source.shape, readClassAxis(call, source, options.axis));
  checkShape(call, upstream, source.shape, 'the shape of output');
  const gradOutput = call.input(upstream, dtype);
  const output = call.input(source, dtype);
  const { tensor, memory: out } = call.output('out', options.out, source.shape, dtype);
  if (source.size > 0)
    call.run('logSoftmaxBackward', { dtype, outer, classes, inner, gradOutput, output, out });
  return tensor;
}

export const logSoftmaxOps: Definitions<LogSoftmaxOps<unknown>> = {
  logSoftmax: { dtypes: REAL_DTYPES, kernels: ['logSoftmax'], method: forward },
  logSoftmaxBackward: { dtypes: REAL_DTYPES, kernels: ['logSoftmaxBackward'], method: backward },
};
