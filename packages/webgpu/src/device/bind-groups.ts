import { roundUp } from '../arithmetic.js';
import type { Check, Monitor } from './check.js';
import { PARAM_BYTES } from './limits.js';
import type { Memory } from './memory.js';
import type { Pipeline } from './pipelines.js';

export interface BindGroup {
  readonly handle: GPUBindGroup;
  readonly check: Check;
  readonly pipeline: Pipeline;
  /** Each binding's id and size. */
  readonly contents: readonly number[];
}

const MAX_CACHED = 4096;

function hashOf(pipeline: Pipeline, memories: readonly Memory[]): number {
  let hash = pipeline.id;
  for (const { id, bytes } of memories) hash = Math.imul(hash ^ (hash >>> 15), 0x2c1b3c6d) + id * 64 + bytes;
  return hash & 0x3fffffff;
}

function binds({ contents }: BindGroup, memories: readonly Memory[]): boolean {
  return memories.every(({ id, bytes }, at) => contents[2 * at] === id && contents[2 * at + 1] === bytes);
}

/** Keeps bind groups, since making one costs more than all the rest of a dispatch. */
export class BindGroups {
  readonly #device: GPUDevice;
  readonly #monitor: Monitor;
  /** A group keeps its buffers alive, so one with a wrapped buffer is held weakly. */
  readonly #cache = new Map<number, BindGroup | WeakRef<BindGroup>>();

  constructor(device: GPUDevice, monitor: Monitor) {
    this.#device = device;
    this.#monitor = monitor;
  }

  find(pipeline: Pipeline, memories: readonly Memory[]): BindGroup | undefined {
    const cached = this.#cache.get(hashOf(pipeline, memories));
    const group = cached instanceof WeakRef ? cached.deref() : cached;
    return group?.pipeline === pipeline && binds(group, memories) ? group : undefined;
  }

  /** The first of `memories` holds the parameters. */
  create(pipeline: Pipeline, memories: readonly Memory[]): BindGroup {
    const entries = memories.map(({ buffer, bytes }, binding) => ({
      binding,
      resource: { buffer, size: binding === 0 ? PARAM_BYTES : roundUp(bytes, 4) },
    }));
    const [handle, check] = this.#monitor.watch(['validation'], () =>
      this.#device.createBindGroup({ layout: pipeline.layout, entries }),
    );
    const group = { handle, check, pipeline, contents: memories.flatMap(({ id, bytes }) => [id, bytes]) };
    const hasNoWrapped = memories.every(({ allocation }) => allocation);
    if (this.#cache.size >= MAX_CACHED) this.clear();
    this.#cache.set(hashOf(pipeline, memories), hasNoWrapped ? group : new WeakRef(group));
    return group;
  }

  clear(): void {
    this.#cache.clear();
  }
}
