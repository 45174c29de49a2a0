import type { ModelName } from '@loglik/core/backend';
import { THREADS } from '../device/limits.js';
import type { Memory } from '../device/memory.js';
import { shaders } from '../generated/shaders.js';
import { loopingGroups, type Gpu } from './context.js';

/** In the order of kernels/series/state-space.wgsl. */
export const MODEL_NAMES = [
  'transition',
  'drift',
  'processNoise',
  'observation',
  'observationNoise',
  'initialMean',
  'initialCovariance',
] as const;

interface Part {
  memory: Memory | null;
  start: number;
  size: number;
}

/** One buffer that stands for up to seven, one for each of a model's operands, after `reserved` words. */
export class PackedModel {
  readonly parts: Record<ModelName, Part>;
  readonly packed: Memory;
  readonly #gpu: Gpu;

  constructor(
    gpu: Gpu,
    reserved: number,
    memoryOf: (name: ModelName) => Memory | null,
    sizeOf: (name: ModelName) => number,
  ) {
    let end = reserved;
    const parts = MODEL_NAMES.map((name) => {
      const memory = memoryOf(name);
      const size = memory ? sizeOf(name) : 0;
      end += size;
      return [name, { memory, start: end - size, size }];
    });
    this.parts = Object.fromEntries(parts) as Record<ModelName, Part>;
    this.packed = gpu.scratch(4 * end);
    this.#gpu = gpu;
  }

  move(direction: 'pack' | 'unpack'): void {
    const largest = Math.max(...MODEL_NAMES.map((name) => this.parts[name].size));
    const groups = loopingGroups(largest, THREADS, this.#gpu.tuning.maxGroups);
    this.#gpu.run(shaders[`${direction}Model`], groups, { ...this.parts, packed: this.packed });
  }
}
