import type { Dtype } from '@loglik/core';
import { isHalf } from '@loglik/core/backend';
import type { Constants } from './preprocess.js';

/**
 * The constants of tensor-in.wgsl and tensor-out.wgsl. With `asQuads`, floats move four at a time. Without, two
 * invocations can share a word of a 16-bit result, which is then atomic.
 */
export function tensorLayout(
  asQuads: boolean,
  inputs: Readonly<Record<string, Dtype | undefined>>,
  results: Readonly<Record<string, Dtype | undefined>> = {},
): Constants {
  const constants: Record<string, Constants[string]> = {};
  for (const tensors of [inputs, results]) {
    for (const name in tensors) {
      const dtype = tensors[name];
      if (!dtype) continue;
      const word = tensors === results && isHalf(dtype) ? 'atomic<u32>' : 'u32';
      const quad = dtype === 'float32' ? 'vec4u' : isHalf(dtype) ? 'vec2u' : word;
      constants[`${name}_DTYPE`] = dtype;
      constants[`${name}_HALF`] = isHalf(dtype);
      constants[`${name}_ELEMENT`] = asQuads ? quad : word;
    }
  }
  return constants;
}
