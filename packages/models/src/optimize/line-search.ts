export interface Evaluation {
  readonly value: number;
  readonly gradient: Float64Array;
}

export interface Point extends Evaluation {
  readonly x: Float64Array;
}

/** A search yields the places that it wants evaluated, so that a caller can step many in one batch. */
export type Search<Result> = Generator<Float64Array, Result, Evaluation>;

export interface Bounds {
  readonly lower: Float64Array;
  readonly upper: Float64Array;
}

const SUFFICIENT_DECREASE = 1e-4;
const SUFFICIENT_FLATTENING = 0.9;
const MOST_TRIALS = 40;

export function isUsable({ value, gradient }: Evaluation): boolean {
  for (let i = 0; i < gradient.length; i++) if (!Number.isFinite(gradient[i])) return false;
  return Number.isFinite(value);
}

/** Where the cubic through two trials is least, as a share of the way between them. */
function interpolate(lowSlope: number, highSlope: number, meanSlope: number): number {
  const bend = lowSlope + highSlope - 3 * meanSlope;
  const root = Math.sqrt(bend * bend - lowSlope * highSlope);
  const share = 1 - (highSlope + root - bend) / (highSlope - lowSlope + 2 * root);
  return Number.isFinite(share) ? Math.min(Math.max(share, 0.02), 0.8) : 0.25;
}

/**
 * Finds a step that meets Wolfe's conditions, along a direction that bends at the bounds. Where values differ by no
 * more than `noise`, slopes alone decide, as Hager and Zhang propose. Gives `null` if nothing is lower.
 */
export function* lineSearch(
  from: Point,
  direction: Float64Array,
  startSlope: number,
  longest: number,
  noise: number,
  bounds: Bounds | undefined,
): Search<Point | null> {
  const n = direction.length;
  let low = { step: 0, value: from.value, slope: startSlope };
  let high: typeof low | undefined;
  let best: Point | null = null;
  let step = Math.min(1, longest);
  for (let trial = 0; trial < MOST_TRIALS; trial++) {
    const x = new Float64Array(n);
    let expected = 0;
    for (let i = 0; i < n; i++) {
      const place = from.x[i]! + step * direction[i]!;
      x[i] = bounds ? Math.min(Math.max(place, bounds.lower[i]!), bounds.upper[i]!) : place;
      expected += from.gradient[i]! * (x[i]! - from.x[i]!);
    }
    // The step is lost in the rounding of x.
    if (expected === 0 && high) break;
    const found = yield x;
    const { value, gradient } = found;
    let slope = 0;
    for (let i = 0; i < n; i++)
      if (!bounds || x[i] !== (direction[i]! < 0 ? bounds.lower : bounds.upper)[i])
        slope += gradient[i]! * direction[i]!;
    const isLower = value < from.value + SUFFICIENT_DECREASE * Math.min(expected, 0);
    const isLevel = value <= from.value + noise && slope <= -0.8 * startSlope;
    if (!isUsable(found)) high = { step, value: NaN, slope: NaN };
    else if (!isLower && !isLevel) high = { step, value, slope };
    else if (slope >= SUFFICIENT_FLATTENING * startSlope || (step === longest && isLower))
      return { x, value, gradient };
    else {
      low = { step, value, slope };
      if (value < from.value - noise) best = { x, value, gradient };
    }
    if (!high) {
      if (step === longest) break;
      step = Math.min(step * (trial < 4 ? 4 : 16), longest);
      continue;
    }
    const width = high.step - low.step;
    if (width < 1e-3 * low.step) break;
    step = low.step + width * interpolate(low.slope, high.slope, (high.value - low.value) / width);
  }
  return best;
}
