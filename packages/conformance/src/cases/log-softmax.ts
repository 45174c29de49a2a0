import { arrayAt, type Call, type Delivery } from '../call.js';
import { generate } from '../host-array.js';
import { REAL_DTYPES, roundAll } from '../precision.js';
import type { Random } from '../random.js';
import { logSoftmax } from '../reference/log-softmax.js';
import { Table, defined, shapes, type Case } from './case.js';
import { CLASS_REGIMES, CLASS_SWEEP, logits, plantSpecialRows, type ClassSpec } from './class-rows.js';

export interface LogSoftmaxSpec extends ClassSpec {
  delivery?: Delivery;
}

export function logSoftmaxCall(spec: LogSoftmaxSpec, random: Random): Call {
  return { operands: [logits(spec, random)], options: defined({ axis: spec.axis }), delivery: spec.delivery };
}

function toBackward(forward: Call, random: Random): Call {
  const { shape, dtype, data } = logSoftmax(forward).results.result!;
  return {
    ...forward,
    operands: [random.array(shape, dtype, -0.5, 1), { shape, dtype, data: roundAll(dtype, data) }],
  };
}

export function logSoftmaxBackwardCall(spec: LogSoftmaxSpec, random: Random): Call {
  return toBackward(logSoftmaxCall(spec, random), random);
}

function commonCases(build: typeof logSoftmaxCall): Table<LogSoftmaxSpec> {
  return new Table(REAL_DTYPES, build)
    .add('sweep', CLASS_SWEEP, {
      with: (choose) => ({ delivery: choose.pick([undefined, undefined, undefined, 'fresh', 'host']) }),
    })
    .add('empty', { default: [...shapes([0, 3], [3, 0], [0]), { shape: [2, 3, 0], axis: 1 }] });
}

export function logSoftmaxCases(): Case[] {
  return commonCases(logSoftmaxCall)
    .add('special rows', CLASS_REGIMES, {
      edit: (call, { axis }) => plantSpecialRows(arrayAt(call, 0), axis),
    })
    .add(
      'long sum of equal terms',
      { default: shapes([1, 262144]) },
      {
        edit: (call, { shape, dtype }) =>
          (call.operands[0] = generate(shape, dtype, (i) => (i === 0 ? 0.375 : 0))),
      },
    ).cases;
}

export function logSoftmaxBackwardCases(): Case[] {
  return commonCases(logSoftmaxBackwardCall).add('masks and NaN', CLASS_REGIMES, {
    edit(call) {
      const [gradOutput, output] = [arrayAt(call, 0).data, arrayAt(call, 1).data];
      output[0] = output[output.length - 2] = -Infinity;
      output[output.length >> 2] = NaN;
      gradOutput[output.length >> 1] = NaN;
    },
  }).cases;
}
