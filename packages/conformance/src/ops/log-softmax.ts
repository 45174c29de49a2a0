import { CaseTable, withChoices } from '../cases/case.js';
import { CLASS_REGIMES, CLASS_SWEEP, chooseAxis } from '../cases/class-rows.js';
import { NEAR_CERTAIN_REGIMES, plantNearCertain } from '../cases/near-certain.js';
import {
  NO_LOGITS,
  addResultDtypeCases,
  chooseDelivery,
  chooseResultDtype,
  softmaxCall,
  softmaxTable,
  type SoftmaxSpec,
} from '../cases/softmax.js';
import { floats, zeros, type HostArray } from '../host-array.js';
import { REAL_DTYPES, roundAll } from '../precision.js';
import type { Random } from '../random.js';
import { ClassLayout } from '../reference/class-layout.js';
import { estimate, type Outcome, type Reference } from '../reference/outcome.js';
import { mapSoftmaxRows, writeLogitGradient } from '../reference/softmax-row.js';
import { arrayAt, type TestCall } from '../test-call.js';
import { plainOp } from '../tested-op.js';

const reference: Reference = (call) =>
  mapSoftmaxRows(
    call,
    (logProbability) => logProbability,
    (row, c) => row.scaleOf(c),
  );

function backwardReference(call: TestCall): Outcome {
  const [gradOutput, output] = [arrayAt(call, 0), arrayAt(call, 1)];
  const layout = new ClassLayout(output.shape, call.options.axis);
  const result = estimate(output.shape, output.dtype);
  const [gradients, logProbabilities] = [new Float64Array(layout.classes), new Float64Array(layout.classes)];
  for (let position = 0; position < layout.positions; position++) {
    layout.readRow(gradOutput, position, gradients);
    layout.readRow(output, position, logProbabilities);
    writeLogitGradient(result, layout, position, logProbabilities, gradients, -1);
  }
  return { results: { result } };
}

function outputOf(forward: TestCall): HostArray {
  const { shape, dtype, data } = reference(forward).results.result!;
  return { shape, dtype, data: roundAll(dtype, data) };
}

function backwardCall(spec: SoftmaxSpec, random: Random): TestCall {
  const forward = softmaxCall(spec, random);
  return { ...forward, operands: [random.array(spec.shape, spec.dtype, -0.5, 1), outputOf(forward)] };
}

/** The gradient that `nllLoss` sends back when each label is its row's near-certain class. */
function plantNearCertainLabels(call: TestCall, { shape, dtype, axis }: SoftmaxSpec): void {
  const [input, gradOutput] = [zeros(shape, dtype), zeros(shape, dtype)];
  const layout = new ClassLayout(shape, axis);
  plantNearCertain(input, axis).forEach(
    (top, position) => (gradOutput.data[layout.index(position, top)] = -0.75),
  );
  call.operands = [gradOutput, outputOf({ ...call, operands: [input] })];
}

function plantMasksAndNaN(call: TestCall): void {
  const [gradOutput, output] = [arrayAt(call, 0).data, arrayAt(call, 1).data];
  output[0] = output[output.length - 2] = -Infinity;
  output[output.length >> 2] = NaN;
  gradOutput[output.length >> 1] = NaN;
}

export const logSoftmax = plainOp('logSoftmax', {
  dtypes: REAL_DTYPES,
  layout: 'classes',
  reference,
  cases: () => addResultDtypeCases(softmaxTable('logSoftmax.widens')).cases,
  extension: {
    name: 'logSoftmax.widens',
    isUsedBy: (call) => call.options.dtype !== undefined && call.options.dtype !== arrayAt(call, 0).dtype,
  },
  smallest: { input: floats([1, 2], [0.5, -1]) },
  randomCall: withChoices(softmaxCall, chooseAxis, chooseResultDtype),
  tileCall: softmaxCall,
});

export const logSoftmaxBackward = plainOp('logSoftmaxBackward', {
  dtypes: REAL_DTYPES,
  layout: 'classes',
  reference: backwardReference,
  cases: () =>
    new CaseTable(REAL_DTYPES, backwardCall)
      .add('sweep', CLASS_SWEEP, { with: chooseDelivery })
      .add('empty', NO_LOGITS)
      .add('masks and NaN', CLASS_REGIMES, { edit: plantMasksAndNaN })
      .add('near-certain', NEAR_CERTAIN_REGIMES, { edit: plantNearCertainLabels }).cases,
  smallest: { gradOutput: floats([1, 2], [1, -0.5]), output: floats([1, 2], [-0.25, -1.5]) },
  randomCall: withChoices(backwardCall, chooseAxis),
  tileCall: backwardCall,
});
