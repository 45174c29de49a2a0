import type { Typed } from '@loglik/core/backend';
import type { Memory } from '../device/memory.js';

/** The size of a workgroup, unless a launch gives the constant `THREADS`. */
export const THREADS = 256;

/** A typed operand gives the constant `name_DTYPE`. For `null`, a shader finds `params.name` to be `ABSENT`. */
export type Bound = Memory | Typed<Memory> | null;

export type Constant = number | boolean | string | undefined;

/**
 * What a dispatch is given. It comes in parts, one for each file that the shader includes, and later parts win.
 * Parts are never merged: spreading them would cost more than all the WebGPU calls of a small op.
 * Among constants and parameters, the field `b` of an object `a` is `a_b` in the shader.
 */
export interface Launch {
  /** What the pipeline is specialised on. */
  readonly constants?: Readonly<Record<string, Constant | Readonly<Record<string, Constant>>>>;
  readonly reads?: Readonly<Record<string, Bound>>;
  /** One of these may be the buffer of any of `reads`, which the shader then reaches by `name_load` alone. */
  readonly writes?: Readonly<Record<string, Bound>>;
  /** Those that are not given are 0. */
  readonly params?: Readonly<Record<string, number | boolean | object>>;
}

/** The part that also says how many workgroups to run. */
export type Grid = Launch & { readonly groups: number };

export function memoryOf(bound: Bound | undefined): Memory | null {
  return bound && 'memory' in bound ? bound.memory : (bound ?? null);
}

/** The buffers of a dispatch, by name. */
export interface Buffers {
  readonly reads: Map<string, Bound>;
  readonly writes: Map<string, Bound>;
}

export function buffersOf(parts: readonly Launch[]): Buffers {
  const buffers: Buffers = { reads: new Map(), writes: new Map() };
  for (const { reads, writes } of parts) {
    for (const name in reads) if (reads[name]) buffers.reads.set(name, reads[name]);
    for (const name in writes) if (writes[name]) buffers.writes.set(name, writes[name]);
  }
  return buffers;
}
