/** An axis of the result, with the strides in elements at which the operands follow it: 0 where they broadcast. */
export interface ScaledSumAxis {
  size: number;
  leftStride: number;
  rightStride: number;
}

/**
 * out = leftScale · left + rightScale · right, element by element. `out` is dense over `axes` and not empty.
 * There are from 1 to `MAX_AXES` axes, the outermost first, and neighbours that move together are merged.
 */
export interface ScaledSumPlan<M> {
  dtype: 'float32' | 'float64';
  axes: readonly ScaledSumAxis[];
  leftScale: number;
  rightScale: number;
  left: M;
  right: M;
  out: M;
}
