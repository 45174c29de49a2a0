import { addScaled, dot } from './dense.js';

/** Gram-Schmidt, a vector at a time. It tells a dependent vector from a nearly dependent one; a Gram matrix cannot. */
export class OrthogonalBasis {
  /** Orthonormal. */
  readonly vectors: Float64Array[] = [];
  /** For each of `vectors`, its weights on the vectors that were added. */
  readonly recipes: Float64Array[] = [];

  /** Takes its part along the basis out of `vector`, and gives that part's weights on the vectors that were added. */
  project(vector: Float64Array): Float64Array {
    const weights = new Float64Array(this.vectors.length);
    // The second pass removes what the first one's rounding left.
    for (let pass = 0; pass < 2; pass++) {
      this.vectors.forEach((unit, i) => {
        const share = dot(unit, vector);
        addScaled(vector, -share, unit);
        addScaled(weights.subarray(0, i + 1), share, this.recipes[i]!);
      });
    }
    return weights;
  }

  /** Takes over `vector`. If no more than `negligible` of it is new, gives its weights on the others instead. */
  add(vector: Float64Array, negligible: number): Float64Array | null {
    const weights = this.project(vector);
    const length = Math.sqrt(dot(vector, vector));
    if (!(length > negligible)) return weights;
    const recipe = new Float64Array(weights.length + 1);
    addScaled(recipe.subarray(0, -1), -1 / length, weights);
    recipe[weights.length] = 1 / length;
    for (let i = 0; i < vector.length; i++) vector[i]! /= length;
    this.vectors.push(vector);
    this.recipes.push(recipe);
    return null;
  }
}
