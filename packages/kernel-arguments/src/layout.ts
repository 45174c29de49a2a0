// Where a C++ compiler puts each field. The generated static_asserts have the compiler confirm it.
import type { Field, Struct } from './model.js';

/** The bytes of a pointer and of an `Index`: 4 in WebAssembly, and otherwise 8. */
export type Word = 4 | 8;

interface Extent {
  readonly bytes: number;
  readonly alignment: number;
}

interface Layout extends Extent {
  readonly offsets: readonly number[];
}

const FIXED_BYTES = { int64: 8, float64: 8, int32: 4, uint32: 4, float32: 4, bool: 1 };

const roundUp = (value: number, step: number): number => Math.ceil(value / step) * step;

export function extentOf(type: Field['type'], word: Word): Extent {
  if (typeof type === 'object')
    return type.kind === 'enum' ? extentOf(type.base, word) : layoutOf(type, word);
  const bytes = type === 'index' || type === 'pointer' ? word : FIXED_BYTES[type];
  return { bytes, alignment: bytes };
}

export function layoutOf({ declaration, fields }: Struct, word: Word): Layout {
  let [end, alignment] = [0, declaration.alignment];
  const offsets = fields.map(({ type, length = 1 }) => {
    const item = extentOf(type, word);
    const offset = roundUp(end, item.alignment);
    end = offset + length * item.bytes;
    alignment = Math.max(alignment, item.alignment);
    return offset;
  });
  return { bytes: roundUp(end, alignment), alignment, offsets };
}
