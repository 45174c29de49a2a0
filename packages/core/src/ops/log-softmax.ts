import type { Operand } from '../api/operand.js';
import { REAL_DTYPES } from '../dtype.js';
import { readOptions } from '../options.js';
import type { OpCall } from '../runtime/op-call.js';
import { type AxisOption, classLayout, readClassAxis } from './class-loss.js';
import { type Definitions, INPUT } from './definition.js';
import { checkShape } from './operands.js';
import type { Given, OutOption, Real, RealTensor } from './results.js';
import { readSoftmaxDtype, SOFTMAX_OPTIONS, softmaxMethod, type SoftmaxOptions } from './softmax.js';

export interface LogSoftmaxOps<H> {
  /** Log-probabilities along the class axis. */
  logSoftmax<const X extends Operand = Operand>(
    input: X,
    options?: Given<AxisOption & OutOption & { dtype?: undefined }>,
  ): RealTensor<H, Real<X>>;
  logSoftmax<const X extends Operand = Operand>(
    input: X,
    options: Given<AxisOption & OutOption & { dtype: 'float32' }>,
  ): RealTensor<H, 'float32'>;
  logSoftmax<const X extends Operand = Operand>(
    input: X,
    options?: Given<SoftmaxOptions & OutOption>,
  ): RealTensor<H>;
  /** The gradient of `logSoftmax`, from its `output` and in that dtype. */
  logSoftmaxBackward<const X extends Operand = Operand, const Y extends Operand = Operand>(
    gradOutput: Y,
    output: X,
    options?: Given<SoftmaxOptions & OutOption>,
  ): RealTensor<H, Real<X, Y>>;
}

function backward<M>(call: OpCall<M>, g: unknown, y: unknown, givenOptions: unknown): unknown {
  const options = readOptions(call.op, givenOptions, SOFTMAX_OPTIONS);
  const upstream = call.take('gradOutput', g);
  const source = call.take('output', y);
  const dtype = readSoftmaxDtype(call, options.dtype, source, upstream);
  if (options.dtype === 'float32' && dtype !== 'float32')
    call.refuse(`output must be float32, as logSoftmax gives with that dtype, got ${dtype}`);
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
  logSoftmax: {
    dtypes: REAL_DTYPES,
    kernels: ['logSoftmax'],
    method: softmaxMethod('logSoftmax'),
    derivative: { operands: [INPUT], optionNames: SOFTMAX_OPTIONS, takesOutput: true },
  },
  logSoftmaxBackward: { dtypes: REAL_DTYPES, kernels: ['logSoftmaxBackward'], method: backward },
};
