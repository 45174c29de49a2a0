import type { Launch } from '../device/launcher.js';
import type { Memory } from '../device/memory.js';
import type { Constants } from '../shader/preprocess.js';

/** A batch of matrices within larger ones, in elements. See view.wgsl. */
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
  return really ? { ...transposed(view), isConjugated: !view.isConjugated } : view;
}

/** The part from a row and a column on. */
export function from(view: View, row: number, column: number): View {
  const skipped = view.isTransposed ? column * view.pitch + row : row * view.pitch + column;
  return { ...view, offset: view.offset + skipped };
}

/** What a shader needs to see each view under its name. With `asBlocks`, real rows move four elements at a time where they can. */
export function describeViews(
  views: Readonly<Record<string, View>>,
  isComplex: boolean,
  asBlocks: boolean,
): { constants: Constants; params: Launch['params'] } {
  const constants: Record<string, Constants[string]> = { COMPLEX: isComplex };
  const params: Record<string, number | boolean> = {};
  for (const [name, view] of Object.entries(views)) {
    // A block is turned in registers, which is not worth a pipeline of its own.
    if (asBlocks) params[`${name}_transposed`] = view.isTransposed;
    else constants[`${name}_TRANSPOSED`] = view.isTransposed;
    constants[`${name}_ELEMENT`] = isComplex ? 'vec2f' : asBlocks && view.pitch % 4 === 0 ? 'vec4f' : 'f32';
    params[`${name}_offset`] = view.offset;
    params[`${name}_pitch`] = view.pitch;
    params[`${name}_batchPitch`] = view.batchPitch;
    params[`${name}_isConjugated`] = view.isConjugated;
  }
  return { constants, params };
}
