import { withChoices } from '../cases/case.js';
import { chooseAxis } from '../cases/class-rows.js';
import { addResultDtypeCases, chooseResultDtype, softmaxCall, softmaxTable } from '../cases/softmax.js';
import { floats } from '../host-array.js';
import { REAL_DTYPES } from '../precision.js';
import { INEXACT, exponentialGrowth } from '../reference/outcome.js';
import { mapSoftmaxRows, type SoftmaxRow } from '../reference/softmax-row.js';
import { plainOp } from '../tested-op.js';

function scaleOf({ logProbabilities }: SoftmaxRow, c: number): number {
  const logProbability = logProbabilities[c]!;
  return logProbability === -Infinity
    ? 0
    : Math.exp(logProbability) * exponentialGrowth(logProbability) + INEXACT;
}

export const softmax = plainOp('softmax', {
  dtypes: REAL_DTYPES,
  layout: 'classes',
  reference: (call) => mapSoftmaxRows(call, Math.exp, scaleOf),
  cases: () => addResultDtypeCases(softmaxTable()).cases,
  smallest: { input: floats([1, 2], [0.5, -1]) },
  randomCall: withChoices(softmaxCall, chooseAxis, chooseResultDtype),
  tileCall: softmaxCall,
});
