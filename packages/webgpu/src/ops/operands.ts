import type { Dtype } from '@loglik/core';
import type { Typed } from '@loglik/core/backend';
import type { Memory } from '../device/memory.js';

/** What operand.wgsl takes. */
export interface Operand {
  readonly memory: Memory | null;
  readonly dtype: Dtype;
}

const ABSENT: Operand = { memory: null, dtype: 'float32' };

/** A number counts as absent: the shader has a parameter for it. */
export function operand(given: Typed<Memory> | number | null | undefined): Operand {
  return given && typeof given === 'object' ? given : ABSENT;
}

export function float32<M extends Memory | null>(memory: M): { memory: M; dtype: Dtype } {
  return { memory, dtype: 'float32' };
}

/** What tensor-in.wgsl and tensor-out.wgsl take. */
export function tensor<M extends Memory | null>(
  memory: M,
  dtype: Dtype,
  asQuads: boolean,
): { memory: M; dtype: Dtype; asQuads: boolean } {
  return { memory, dtype, asQuads };
}
