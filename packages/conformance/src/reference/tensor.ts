import { arrayAt, type Call } from '../call.js';
import { isComplex } from '../precision.js';
import { estimate, type Outcome } from './outcome.js';

/** A copy in another dtype: each value is rounded once, with no allowance. */
export function tensor(call: Call): Outcome {
  const source = arrayAt(call, 0);
  const result = estimate(source.shape, call.options.dtype ?? source.dtype);
  const step = isComplex(result.dtype) && !isComplex(source.dtype) ? 2 : 1;
  source.data.forEach((value, i) => (result.data[i * step] = value));
  return { results: { result } };
}
