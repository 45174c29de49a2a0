// An autoregression is stationary exactly when its partial correlations are between -1 and 1.

/** The step of Durbin and Levinson from one degree to the next, in place. */
export function extend(coefficients: number[], partial: number): void {
  for (let i = 0, j = coefficients.length - 1; i <= j; i++, j--) {
    const early = coefficients[i]!;
    const late = coefficients[j]!;
    coefficients[i] = early - partial * late;
    coefficients[j] = late - partial * early;
  }
  coefficients.push(partial);
}

export function fromPartials(partials: readonly number[]): number[] {
  const coefficients: number[] = [];
  for (let i = 0; i < partials.length; i++) extend(coefficients, partials[i]!);
  return coefficients;
}

/** `null` if one of them would reach `limit`. */
export function toPartials(coefficients: readonly number[], limit: number = 1): number[] | null {
  const partials = [...coefficients];
  for (let degree = partials.length - 1; degree >= 0; degree--) {
    const last = partials[degree]!;
    if (!(Math.abs(last) < limit)) return null;
    const before = partials.slice(0, degree);
    before.forEach(
      (value, i) => (partials[i] = (value + last * before[degree - 1 - i]!) / (1 - last * last)),
    );
  }
  return partials;
}

/** Divides each root's distance from 0 by `factor`. */
export function scaleRoots(coefficients: readonly number[], factor: number): number[] {
  return coefficients.map((value, i) => value * factor ** (i + 1));
}

/** Turns the gradient by the coefficients, which starts at `first`, into that by the partial correlations. */
export function pullBackPartials(partials: readonly number[], gradient: Float64Array, first: number): void {
  for (let degree = partials.length - 1; degree > 0; degree--) {
    const before = fromPartials(partials.slice(0, degree));
    const partial = partials[degree]!;
    for (let i = 0; i < degree; i++)
      gradient[first + degree]! -= gradient[first + i]! * before[degree - 1 - i]!;
    for (let i = first, j = first + degree - 1; i <= j; i++, j--) {
      const early = gradient[i]!;
      const late = gradient[j]!;
      gradient[i] = early - partial * late;
      gradient[j] = late - partial * early;
    }
  }
}
