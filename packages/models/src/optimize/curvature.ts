import { addScaled, dot } from '../math/dense.js';

interface Pair {
  readonly step: Float64Array;
  readonly change: Float64Array;
  /** step · change. */
  readonly product: number;
}

function pairOf(step: Float64Array, change: Float64Array): Pair | undefined {
  const product = dot(step, change);
  return product > 0 && product < Infinity ? { step, change, product } : undefined;
}

/** L-BFGS's memory: the last steps, and how the gradient changed over each. */
export class Curvature {
  readonly #capacity: number;
  #pairs: Pair[] = [];

  constructor(capacity: number) {
    this.#capacity = capacity;
  }

  learn(step: Float64Array, change: Float64Array): void {
    const pair = pairOf(step, change);
    if (pair && this.#pairs.push(pair) > this.#capacity) this.#pairs.shift();
  }

  forget(): void {
    this.#pairs = [];
  }

  /** Turns a downhill gradient into the step to the modelled minimum, in place. `false` if nothing is known yet. */
  apply(direction: Float64Array, held: readonly number[]): boolean {
    const pairs = held.length === 0 ? this.#pairs : this.#without(held);
    const latest = pairs.at(-1);
    if (!latest) return false;
    const shares: number[] = [];
    for (let i = pairs.length - 1; i >= 0; i--) {
      const { step, change, product } = pairs[i]!;
      const share = dot(step, direction) / product;
      shares.push(share);
      addScaled(direction, -share, change);
    }
    const scale = latest.product / dot(latest.change, latest.change);
    for (let i = 0; i < direction.length; i++) direction[i]! *= scale;
    for (let i = 0; i < pairs.length; i++) {
      const { step, change, product } = pairs[i]!;
      addScaled(direction, shares.pop()! - dot(change, direction) / product, step);
    }
    return true;
  }

  #without(held: readonly number[]): Pair[] {
    return this.#pairs.flatMap((pair) => {
      const [step, change] = [pair.step.slice(), pair.change.slice()];
      for (const i of held) step[i] = change[i] = 0;
      return pairOf(step, change) ?? [];
    });
  }
}
