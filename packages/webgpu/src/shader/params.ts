import type { Launch } from './launch.js';

/** The size of the uniform block that a shader sees. */
export const PARAM_BYTES = 512;

export interface Field {
  name: string;
  /** `u32`, `i32`, `f32`, or an array of `vec4u`. */
  type: string;
}

interface Place {
  word: number;
  isFloat: boolean;
}

export interface ParamViews {
  words: Uint32Array;
  floats: Float32Array;
}

function wordsOf({ type }: Field): number {
  return 4 * Number(/, (\d+)>/.exec(type)?.[1] ?? 0) || 1;
}

/** Where a shader's parameters lie in its uniform block. */
export class ParamLayout {
  readonly declaration: string;
  readonly words: number = 0;
  readonly #places = new Map<string, Place>();
  /** For `a_b`: by `a`, then by `b`. */
  readonly #members = new Map<string, Map<string, Place>>();

  constructor(fields: readonly Field[]) {
    // Arrays come first, where they are aligned.
    const sorted = fields.toSorted((a, b) => wordsOf(b) - wordsOf(a));
    this.declaration = `struct Params { ${sorted.map(({ name, type }) => `${name}: ${type}`).join(', ')} }`;
    for (const field of sorted) {
      const place = { word: this.words, isFloat: field.type === 'f32' };
      const [name = '', member] = field.name.split('_');
      if (!member) this.#places.set(name, place);
      else this.#members.set(name, (this.#members.get(name) ?? new Map<string, Place>()).set(member, place));
      this.words += wordsOf(field);
    }
  }

  /** Writes one parameter into the block at word `start`, if the shader has it. */
  set(views: ParamViews, start: number, name: string, value: NonNullable<Launch['params']>[string]): void {
    if (typeof value !== 'object') write(views, start, this.#places.get(name), value);
    else if (Array.isArray(value)) {
      const place = this.#places.get(name);
      if (place) views.words.set(value, start + place.word);
    } else {
      const members = this.#members.get(name);
      for (const member in value) write(views, start, members?.get(member), value[member as keyof object]);
    }
  }
}

function write(
  { words, floats }: ParamViews,
  start: number,
  place: Place | undefined,
  value: number | boolean,
): void {
  if (place) (place.isFloat ? floats : words)[start + place.word] = Number(value);
}
