import type { HostArray } from '../host-array.js';
import { lossDtype } from '../precision.js';
import { arrayAt, type TestCall } from '../test-call.js';
import { ClassLayout } from './class-layout.js';
import { Reducer } from './loss.js';
import { UNSPECIFIED, estimate, type Estimate, type Outcome } from './outcome.js';
import { sum, sumOfMagnitudes } from './sum.js';

export interface ClassLoss {
  layout: ClassLayout;
  weights: Float64Array;
  reducer: Reducer;
  terms: Estimate;
  grad: Estimate;
}

/** What `nllLoss` and `crossEntropy` share. `evaluate` fills in the term and gradient of each position that is not ignored. */
export function classLoss(call: TestCall, evaluate: (loss: ClassLoss, position: number) => void): Outcome {
  const [input, target] = [arrayAt(call, 0), arrayAt(call, 1)];
  const { axis, weight, ignoreIndex = -100 } = call.options;
  const layout = new ClassLayout(input.shape, axis);
  const weights = (weight as HostArray | undefined)?.data ?? new Float64Array(layout.classes).fill(1);
  const hasLabels = target.shape.length < input.shape.length;

  const scored: number[] = [];
  const bad: number[] = [];
  const counted = new Float64Array(layout.positions);
  for (let position = 0; position < layout.positions; position++) {
    const label = target.data[position]!;
    if (hasLabels && label === ignoreIndex) continue;
    if (hasLabels && (label < 0 || label >= layout.classes)) bad.push(position);
    else {
      scored.push(position);
      counted[position] = hasLabels ? weights[label]! : 1;
    }
  }

  const totalWeight = estimate([], lossDtype(input.dtype));
  totalWeight.data[0] = sum(counted);
  totalWeight.scale[0] = bad.length > 0 ? UNSPECIFIED : sumOfMagnitudes(counted);

  const reducer = new Reducer(call, totalWeight.data[0]);
  const terms = estimate(layout.positionShape, totalWeight.dtype);
  const grad = estimate(input.shape, input.dtype);
  const loss = { layout, weights, reducer, terms, grad };
  if (!reducer.isEmpty) for (const position of scored) evaluate(loss, position);
  for (const position of bad) {
    terms.data[position] = NaN;
    layout.writeRow(grad.data, position, () => NaN);
  }
  if (bad.length > 0) reducer.allowForBadLabel(grad);
  return { results: { loss: reducer.loss(terms, bad.length > 0), grad, totalWeight }, fault: bad[0] };
}
