import { broadcastIndices, type HostArray, type Shape } from '../host-array.js';
import { lossDtype, roundAll } from '../precision.js';
import { arrayAt, type TestCall } from '../test-call.js';
import { Reducer } from './loss.js';
import { INEXACT, estimate, type Outcome } from './outcome.js';

/** One element's loss and slope before its weight, each with its `scale`. */
export interface Term {
  loss: number;
  lossScale: number;
  slope: number;
  slopeScale: number;
}

/** A weight's value at each element of `shape`. */
export function broadcastWeight(shape: Shape, weight: HostArray | number = 1): (index: number) => number {
  if (typeof weight === 'number') return () => weight;
  const indices = broadcastIndices(shape, weight.shape);
  return (index) => weight.data[indices[index]!]!;
}

/** What the losses with a term for each element share. A target outside 0 to `greatestTarget` is a data error. */
export function elementwiseLoss(
  call: TestCall,
  greatestTarget: number,
  termOf: (x: number, t: number, index: number) => Term,
): Outcome {
  const input = arrayAt(call, 0);
  const terms = estimate(input.shape, lossDtype(input.dtype));
  const grad = estimate(input.shape, input.dtype);
  const targets = roundAll(terms.dtype, arrayAt(call, 1).data.slice());
  const weightAt = broadcastWeight(input.shape, call.options.weight);
  const reducer = new Reducer(call, input.data.length);
  let fault: number | undefined;
  for (let i = 0; i < targets.length; i++) {
    const weight = weightAt(i);
    const t = targets[i]!;
    if (weight === 0) continue;
    if (t < 0 || t > greatestTarget) {
      fault ??= i;
      terms.data[i] = grad.data[i] = NaN;
    } else if (!reducer.isEmpty) {
      const { loss, lossScale, slope, slopeScale } = termOf(input.data[i]!, t, i);
      const factor = weight * reducer.gradientScale(i);
      terms.data[i] = weight * loss;
      terms.scale[i] = Math.abs(weight) * lossScale + INEXACT;
      grad.data[i] = factor * slope;
      grad.scale[i] = Math.abs(factor) * slopeScale + INEXACT;
    }
  }
  return { results: { loss: reducer.loss(terms, fault !== undefined), grad }, fault };
}
