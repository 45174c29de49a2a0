import { roundUp } from '../arithmetic.js';
import type { Memory } from './memory.js';

export type SwitchValue = number | boolean | string;

/** What a generated writer hands a shader's arguments to, in an order that only the switches so far can change. */
export interface ArgumentWriter {
  switch(name: string, value: SwitchValue): void;
  read(name: string, memory: Memory | null): void;
  write(name: string, memory: Memory | null): void;
  u32(name: string, value: number): void;
  i32(name: string, value: number): void;
  f32(name: string, value: number): void;
  bool(name: string, value: boolean): void;
  /** Four words each, up to `capacity` of them. */
  vectors(name: string, words: readonly number[], capacity: number): void;
}

export interface Shader<Arguments> {
  readonly file: string;
  readonly write: (writer: ArgumentWriter, args: Arguments) => void;
}

/** A tree of values by the switches that led to them. Walking it is much cheaper than spelling out a key. */
export class SwitchTree<T> {
  value: T | undefined;
  readonly #children = new Map<SwitchValue, SwitchTree<T>>();

  child(key: SwitchValue): SwitchTree<T> {
    let child = this.#children.get(key);
    if (!child) this.#children.set(key, (child = new SwitchTree()));
    return child;
  }
}

/** Takes the values of a launch: it fills in the uniform block, lists the buffers and walks down to a `T`. */
export class ValueWriter<T> implements ArgumentWriter {
  readonly words: Uint32Array<ArrayBuffer>;
  /** The word after the last one written. */
  end = 0;
  reads: (Memory | null)[] = [];
  writes: (Memory | null)[] = [];
  readonly #floats: Float32Array;
  readonly #root = new SwitchTree<T>();
  #node = this.#root;

  constructor(bytes: number) {
    this.words = new Uint32Array(bytes / 4);
    this.#floats = new Float32Array(this.words.buffer);
  }

  /** Writes from word `start` on, and gives the node of the shader, its switches and the buffers that it shares. */
  take<A>(shader: Shader<A>, groups: number, args: A, start: number): SwitchTree<T> {
    this.end = start;
    this.reads = [];
    this.writes = [];
    this.#node = this.#root.child(shader.file);
    writeLaunch(this, shader, groups, args);
    for (let at = 0; at < this.reads.length; at++) {
      const writer = writerOf(this.reads[at], this.writes);
      if (writer >= 0) this.#node = this.#node.child(at).child(writer);
    }
    return this.#node;
  }

  switch(_name: string, value: SwitchValue): void {
    this.#node = this.#node.child(value);
  }

  read(_name: string, memory: Memory | null): void {
    this.reads.push(memory);
  }

  write(_name: string, memory: Memory | null): void {
    this.writes.push(memory);
  }

  u32(_name: string, value: number): void {
    this.words[this.end++] = value;
  }

  i32(_name: string, value: number): void {
    this.words[this.end++] = value;
  }

  f32(_name: string, value: number): void {
    this.#floats[this.end++] = value;
  }

  bool(_name: string, value: boolean): void {
    this.words[this.end++] = value ? 1 : 0;
  }

  vectors(_name: string, words: readonly number[], capacity: number): void {
    const start = roundUp(this.end, 4);
    this.words.set(words, start);
    this.end = start + 4 * capacity;
  }
}

/** Takes the names of the same launch, from which its shader is compiled. */
export class NameWriter implements ArgumentWriter {
  readonly switches = new Map<string, SwitchValue>();
  /** The members of the uniform block, as WGSL. */
  readonly fields: string[] = [];
  readonly reads: string[] = [];
  readonly writes: string[] = [];

  switch(name: string, value: SwitchValue): void {
    this.switches.set(name, value);
  }

  read(name: string): void {
    this.reads.push(name);
  }

  write(name: string): void {
    this.writes.push(name);
  }

  u32(name: string): void {
    this.fields.push(`${name}: u32`);
  }

  i32(name: string): void {
    this.fields.push(`${name}: i32`);
  }

  f32(name: string): void {
    this.fields.push(`${name}: f32`);
  }

  bool(name: string): void {
    this.u32(name);
  }

  vectors(name: string, _words: readonly number[], capacity: number): void {
    this.fields.push(`${name}: array<vec4u, ${capacity}>`);
  }
}

/** A shader's own arguments, after the two that prelude.wgsl uses. */
export function writeLaunch<A>(writer: ArgumentWriter, shader: Shader<A>, groups: number, args: A): void {
  writer.u32('groups', groups);
  writer.u32('zero', 0);
  shader.write(writer, args);
}

/** The place in `writes` of the buffer that `read` has too, or -1. */
export function writerOf(read: Memory | null | undefined, writes: readonly (Memory | null)[]): number {
  return read ? writes.findIndex((written) => written?.buffer === read.buffer) : -1;
}
