import type { Constant } from '../shader/launch.js';
import type { Memory } from '../device/memory.js';

/** A batch of matrices within larger ones, in elements. As a parameter, it is what view.wgsl needs. */
export interface View {
  memory: Memory;
  offset: number;
  pitch: number;
  batchPitch: number;
  isTransposed: boolean;
  /** Only `multiply` and `substitute` heed it. */
  isConjugated: boolean;
}

export function denseView(memory: Memory, rows: number, columns: number): View {
  return {
    memory,
    offset: 0,
    pitch: columns,
    batchPitch: rows * columns,
    isTransposed: false,
    isConjugated: false,
  };
}

export function transposed(view: View, really = true): View {
  return really ? { ...view, isTransposed: !view.isTransposed } : view;
}

export function adjoint(view: View, really = true): View {
  return really ? { ...view, isTransposed: !view.isTransposed, isConjugated: !view.isConjugated } : view;
}

/** The part from a row and a column on. */
export function from(view: View, row: number, column: number): View {
  const skipped = view.isTransposed ? column * view.pitch + row : row * view.pitch + column;
  return { ...view, offset: view.offset + skipped };
}

/** The constants of block-in.wgsl and block-out.wgsl: aligned real rows move four elements at a time. */
export function blockLayout({ pitch }: View, isComplex: boolean): Record<string, Constant> {
  return { ELEMENT: !isComplex && pitch % 4 === 0 ? 'vec4f' : 'Scalar' };
}
