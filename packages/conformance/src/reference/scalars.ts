export const HALF_LOG_TWO_PI = Math.log(2 * Math.PI) / 2;

export const sigmoid = (x: number): number => (x < 0 ? Math.exp(x) : 1) / (1 + Math.exp(-Math.abs(x)));

/** ln(1 + exp(x)). */
export const softplus = (x: number): number => Math.max(x, 0) + Math.log1p(Math.exp(-Math.abs(x)));

/** A product that is skipped where `factor` is 0, even beside NaN or an infinity. */
export const times = (factor: number, value: number): number => (factor === 0 ? 0 : factor * value);
