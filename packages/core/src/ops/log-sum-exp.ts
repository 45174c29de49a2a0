import type { Operand } from '../api/operand.js';
import { computeDtype, REAL_DTYPES } from '../dtype.js';
import { readOptions } from '../options.js';
import type { OpCall } from '../runtime/op-call.js';
import { withoutAxis } from '../shape.js';
import { type AxisOption, classLayout, readClassAxis } from './class-loss.js';
import type { Definitions } from './definition.js';
import { checkEmptyRows, sharedDtype } from './operands.js';
import { fill } from './primitives.js';
import type { Given, LossTensor, OutOption, Real } from './results.js';

export interface LogSumExpOps<H> {
  /** ln Σ exp(input) along the class axis, which the result lacks. It is `float32` for 16-bit input. */
  logSumExp<const X extends Operand = Operand>(
    input: X,
    options?: Given<AxisOption & OutOption>,
  ): LossTensor<H, Real<X>>;
}

const OPTIONS = ['axis', 'out'];

function forward<M>(call: OpCall<M>, x: unknown, givenOptions: unknown): unknown {
  const options = readOptions(call.op, givenOptions, OPTIONS);
  const source = call.take('input', x);
  const dtype = sharedDtype(call, REAL_DTYPES, source);
  const axis = readClassAxis(call, source, options.axis);
  const { outer, classes, inner } = classLayout(source.shape, axis);
  const positions = withoutAxis(source.shape, axis);
  checkEmptyRows(call, source, positions);
  const input = call.input(source, dtype);
  const { tensor, memory: out } = call.output('out', options.out, positions, computeDtype(dtype));
  if (source.size > 0) call.run('logSumExp', { dtype, outer, classes, inner, input, out });
  else fill(call, computeDtype(dtype), outer * inner, -Infinity, out);
  return tensor;
}

export const logSumExpOps: Definitions<LogSumExpOps<unknown>> = {
  logSumExp: { dtypes: REAL_DTYPES, kernels: ['logSumExp'], method: forward },
};
