// One module is shipped, and fitted to the engine as it loads. A module for each would be four downloads in a bundle.

const [TYPES, IMPORTS, FUNCTIONS, CODE] = [1, 2, 3, 10];
const [SIMD, V128, LOCAL_GET, LOCAL_SET] = [0xfd, 0x7b, 0x20, 0x21];
/** The first byte after `SIMD` of f32x4.relaxed_madd. Its nmadd, and then the two of f64x2, follow. The second is 2. */
const MADD = 0x85;
/** The same of f32x4.add, sub and mul, whose second byte is 1. Those of f64x2 are 12 further on. */
const [ADD, SUB, MUL] = [0xe4, 0xe5, 0xe6];

/** A function that gives the relaxed_madd of an unset local with itself. */
const PROBE = 'AGFzbQEAAAABBQFgAAF7AwIBAAoPAQ0BAXsgACAAIAD9hQIL';

export function hasRelaxedSimd(): boolean {
  return (
    typeof WebAssembly === 'object' &&
    WebAssembly.validate(Uint8Array.from(atob(PROBE), (letter) => letter.charCodeAt(0)))
  );
}

class Reader {
  readonly bytes: Uint8Array;
  at = 8;

  constructor(bytes: Uint8Array) {
    this.bytes = bytes;
  }

  number(): number {
    for (let value = 0, shift = 0; ; shift += 7) {
      const byte = this.bytes[this.at++]!;
      value |= (byte & 127) << shift;
      if (byte < 128) return value;
    }
  }

  /** Passes a length and so many bytes, and gives the length. */
  skip(): number {
    const length = this.number();
    this.at += length;
    return length;
  }

  list<T>(readItem: () => T): T[] {
    return Array.from({ length: this.number() }, readItem);
  }

  /** Moves to the size of that section. */
  find(section: number): this {
    for (this.at = 8; this.number() !== section;) this.skip();
    return this;
  }

  enter(section: number): this {
    this.find(section).number();
    return this;
  }
}

/** A number in a fixed five bytes. */
const encoded = (value: number): number[] =>
  [0, 7, 14, 21, 28].map((shift) => ((value >> shift) & 127) | (shift < 28 ? 128 : 0));

/** Marks the memory as shared. It is the first import. */
export function shareMemory(bytes: Uint8Array): void {
  const reader = new Reader(bytes).enter(IMPORTS);
  reader.number();
  reader.skip();
  reader.skip();
  bytes[reader.at + 1]! |= 2;
}

/**
 * Spells each multiply-add out, with two more locals a function. Its bytes are found without decoding: a constant
 * that held them would leave the module invalid, which the tests would see.
 */
export function withoutRelaxedSimd(bytes: Uint8Array): Uint8Array<ArrayBuffer> {
  const reader = new Reader(bytes);
  const parameters = reader.enter(TYPES).list(() => [reader.number(), reader.skip(), reader.skip()][1]!);
  const types = reader.enter(FUNCTIONS).list(() => reader.number());
  const out = new Uint8Array(3 * bytes.length);
  let size = 0;
  const write = (part: ArrayLike<number>): void => void (out.set(part, size), (size += part.length));
  const withSize = (writeContents: () => void): void => {
    const start = (size += 5);
    writeContents();
    out.set(encoded(size - start), start - 5);
  };

  function writeFunction(type: number): void {
    const end = reader.number() + reader.at;
    const groups = reader.number();
    let [copied, locals] = [reader.at, parameters[type]!];
    for (let group = 0; group < groups; group++, reader.at++) locals += reader.number();
    write(encoded(groups + 1));
    write(bytes.subarray(copied, (copied = reader.at)));
    write([2, V128]);
    const [c, product] = [encoded(locals), encoded(locals + 1)];
    const spellings = [0, 12].flatMap((type) => {
      const multiply = [LOCAL_SET, ...c, SIMD, MUL + type, 1];
      return [
        [...multiply, LOCAL_GET, ...c, SIMD, ADD + type, 1],
        [...multiply, LOCAL_SET, ...product, LOCAL_GET, ...c, LOCAL_GET, ...product, SIMD, SUB + type, 1],
      ];
    });
    for (let at = copied; at < end; at++) {
      const spelling = bytes[at] === SIMD && bytes[at + 2] === 2 && spellings[bytes[at + 1]! - MADD];
      if (!spelling) continue;
      write(bytes.subarray(copied, at));
      write(spelling);
      copied = at + 3;
    }
    write(bytes.subarray(copied, (reader.at = end)));
  }

  write(bytes.subarray(0, reader.find(CODE).at));
  withSize(() => {
    write(encoded(reader.enter(CODE).number()));
    for (const type of types) withSize(() => writeFunction(type));
  });
  write(bytes.subarray(reader.at));
  return out.subarray(0, size);
}
