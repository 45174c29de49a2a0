import type { Dtype } from '@loglik/core';
import { zeros, type HostArray, type Shape } from './host-array.js';
import { roundAll } from './precision.js';

/** A generator seeded by a text, so that a case's name fixes its data. */
export class Random {
  #state = 0;

  constructor(seed: string) {
    for (let i = 0; i < seed.length; i++) this.#state = mix(this.#state + seed.charCodeAt(i));
  }

  uniform(low = 0, high = 1): number {
    this.#state = (this.#state + 0x9e3779b9) | 0;
    // The odd divisor fills all 53 bits, so that a float64 kernel that narrows its input is caught.
    return low + (high - low) * ((mix(this.#state) >>> 0) / 4294967311);
  }

  below(limit: number): number {
    return Math.floor(this.uniform(0, limit));
  }

  pick<const T>(choices: readonly T[]): T {
    return choices[this.below(choices.length)]!;
  }

  array(shape: Shape, dtype: Dtype, low: number, high: number): HostArray {
    const array = zeros(shape, dtype);
    const { data } = array;
    for (let i = 0; i < data.length; i++) data[i] = this.uniform(low, high);
    roundAll(dtype, data);
    return array;
  }
}

function mix(word: number): number {
  word = Math.imul(word ^ (word >>> 16), 0x85ebca6b);
  word = Math.imul(word ^ (word >>> 13), 0xc2b2ae35);
  return word ^ (word >>> 16);
}
