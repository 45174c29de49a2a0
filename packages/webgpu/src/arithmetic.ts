export function ceilDiv(value: number, divisor: number): number {
  return Math.ceil(value / divisor);
}

export function roundUp(value: number, multiple: number): number {
  return Math.ceil(value / multiple) * multiple;
}

/** The least power of two that is at least `value`, which is at most 2³¹. */
export function powerOfTwoAbove(value: number): number {
  return value <= 1 ? 1 : 2 ** (32 - Math.clz32(Math.ceil(value) - 1));
}

export function clamp(value: number, low: number, high: number): number {
  return Math.max(low, Math.min(value, high));
}
