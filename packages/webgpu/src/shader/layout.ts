import type { Dtype } from '@loglik/core';
import { isHalf } from '@loglik/core/backend';
import type { Constant } from './launch.js';

export type Layout = Readonly<Record<string, Constant>>;

function layoutOf(dtype: Dtype, asQuads: boolean, word: string): Layout {
  const quad = dtype === 'float32' ? 'vec4u' : isHalf(dtype) ? 'vec2u' : word;
  return { DTYPE: dtype, HALF: isHalf(dtype), ELEMENT: asQuads ? quad : word };
}

/** The constants of tensor-in.wgsl. With `asQuads`, floats move four at a time. */
export function inputLayout(dtype: Dtype, asQuads: boolean): Layout {
  return layoutOf(dtype, asQuads, 'u32');
}

/** The constants of tensor-out.wgsl. Two invocations can share a word of 16-bit floats, which is therefore atomic. */
export function resultLayout(dtype: Dtype, asQuads: boolean): Layout {
  return layoutOf(dtype, asQuads, isHalf(dtype) ? 'atomic<u32>' : 'u32');
}
