import { uniformFloat64 } from 'pure-rand/distribution/uniformFloat64';
import { mersenne } from 'pure-rand/generator/mersenne';
import { probit } from 'simple-statistics';

/** Standard normal numbers, the same for a seed on every machine. */
export function normals(seed: number): () => number {
  const generator = mersenne(seed);
  return () => probit(uniformFloat64(generator) || 0.5);
}
