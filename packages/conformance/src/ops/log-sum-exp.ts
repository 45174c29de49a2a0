import { withChoices } from '../cases/case.js';
import { CLASS_REGIMES, chooseAxis } from '../cases/class-rows.js';
import { softmaxCall, softmaxTable, type SoftmaxSpec } from '../cases/softmax.js';
import { floats } from '../host-array.js';
import { REAL_DTYPES, lossDtype } from '../precision.js';
import { ClassLayout } from '../reference/class-layout.js';
import { INEXACT, estimate, type Outcome } from '../reference/outcome.js';
import { SoftmaxRow } from '../reference/softmax-row.js';
import { arrayAt, type TestCall } from '../test-call.js';
import { plainOp } from '../tested-op.js';

function reference(call: TestCall): Outcome {
  const input = arrayAt(call, 0);
  const layout = new ClassLayout(input.shape, call.options.axis);
  const result = estimate(layout.positionShape, lossDtype(input.dtype));
  const row = new SoftmaxRow(layout);
  for (let position = 0; position < layout.positions; position++) {
    const { greatestLogit, logTotal, topGrowth } = row.read(input, position);
    result.data[position] = greatestLogit + (Number.isFinite(greatestLogit) ? logTotal : 0);
    result.scale[position] = Math.abs(greatestLogit) + logTotal * topGrowth + INEXACT;
  }
  return { results: { result } };
}

/** Puts NaN and +Infinity in one row, in either order, and +Infinity twice and beside nothing but masks. */
function plantInfinities(call: TestCall, { shape, axis }: SoftmaxSpec): void {
  const { data } = arrayAt(call, 0);
  const layout = new ClassLayout(shape, axis);
  const ends = [
    [NaN, Infinity],
    [Infinity, NaN],
    [Infinity, Infinity],
    [-Infinity, Infinity],
    [NaN, -Infinity],
  ];
  ends.forEach(([first, last], position) => {
    if (position >= 3) layout.writeRow(data, position, () => -Infinity);
    data[layout.index(position, 0)] = first!;
    data[layout.index(position, layout.classes - 1)] = last!;
  });
}

export const logSumExp = plainOp('logSumExp', {
  dtypes: REAL_DTYPES,
  layout: 'classes',
  reference,
  cases: () => softmaxTable().add('infinite logits', CLASS_REGIMES, { edit: plantInfinities }).cases,
  smallest: { input: floats([1, 2], [0.5, -1]) },
  randomCall: withChoices(softmaxCall, chooseAxis),
  tileCall: softmaxCall,
});
