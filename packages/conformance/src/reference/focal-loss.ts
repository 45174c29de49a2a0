import { arrayAt, type Call } from '../call.js';
import { lossDtype } from '../precision.js';
import { Reducer } from './loss.js';
import { INEXACT, estimate, exponentialGrowth, type Outcome } from './outcome.js';

/** Marks among the targets. */
const SKIPPED = -1;
const FAULTY = -2;

/** Each cell's target, and the first bad label. */
function expandLabels(call: Call): { targets: Float64Array; fault?: number } {
  const [input, labels] = [arrayAt(call, 0), arrayAt(call, 1)];
  if (labels.shape.length === input.shape.length) return { targets: labels.data };
  const columns = input.shape.at(-1)!;
  const { numClasses = columns, ignoreIndex = -2, backgroundIndex = -1 } = call.options;
  const targets = new Float64Array(input.data.length).fill(SKIPPED);
  let fault: number | undefined;
  labels.data.forEach((label, row) => {
    if (label === ignoreIndex) return;
    const start = row * columns;
    targets.fill(0, start, start + numClasses);
    if (label === backgroundIndex) return;
    if (label >= 0 && label < numClasses) targets[start + label] = 1;
    else {
      fault ??= row;
      targets.fill(FAULTY, start, start + columns);
    }
  });
  return { targets, fault };
}

export function focalLoss(call: Call): Outcome {
  const input = arrayAt(call, 0);
  const { alpha = 0.25, gamma = 2, labelSmoothing: smoothing = 0 } = call.options;
  const { targets, fault } = expandLabels(call);
  let cells = 0;
  for (let i = 0; i < targets.length; i++) if (targets[i] !== SKIPPED) cells++;
  const reducer = new Reducer(call, cells);
  const terms = estimate(input.shape, lossDtype(input.dtype));
  const grad = estimate(input.shape, input.dtype);

  for (let i = 0; i < targets.length; i++) {
    const x = input.data[i]!;
    const t = targets[i]!;
    if (t === FAULTY) terms.data[i] = grad.data[i] = NaN;
    if (t === FAULTY || t === SKIPPED || reducer.isEmpty) continue;

    // p and q = 1 - p are formed apart, and only positive terms are added, so that the tails stay accurate.
    const tail = Math.exp(-Math.abs(x));
    const p = (x < 0 ? tail : 1) / (1 + tail);
    const q = (x < 0 ? 1 : tail) / (1 + tail);
    const positive = t * (1 - smoothing) + smoothing / 2;
    const negative = (1 - t) * (1 - smoothing) + smoothing / 2;
    const entropy = Math.log1p(tail) + (x < 0 ? -x * positive : x * negative);
    const miss = t * q + (1 - t) * p;
    const balance = alpha === null || alpha === -1 ? 1 : t * alpha + (1 - t) * (1 - alpha);
    const weight = balance * (gamma === 2 ? miss * miss : miss ** gamma);
    const focusing = miss === 0 ? 0 : gamma * ((p * q) / miss) * entropy;

    const growth = exponentialGrowth(x) * (1 + gamma / 2);
    const scale = reducer.gradientScale(i) * weight;
    terms.data[i] = weight * entropy;
    terms.scale[i] = weight * entropy * growth + INEXACT;
    grad.data[i] = scale * (focusing * (1 - 2 * t) + negative * p - positive * q);
    grad.scale[i] = Math.abs(scale) * (focusing + negative * p + positive * q) * growth + INEXACT;
  }
  if (fault !== undefined) reducer.allowForBadLabel(grad);
  return { results: { loss: reducer.loss(terms, fault), grad }, fault };
}
