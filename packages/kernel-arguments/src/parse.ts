// Reads the marked declarations of one C++ or CUDA file. Whatever is marked and not understood is an error.
import { Cursor, fail, isMarker, isName, tokenize } from './tokens.js';

/** A type or a number as it is written, such as `Axes<3>`. */
export interface Spelling {
  readonly name: string;
  readonly args: readonly Spelling[];
}

export interface FieldDeclaration {
  readonly name: string;
  readonly place: string;
  readonly type: Spelling | 'pointer';
  readonly length?: Spelling;
  /** The array whose items this field counts. */
  counts?: string;
}

interface Declared {
  readonly name: string;
  readonly place: string;
}

export interface StructDeclaration extends Declared {
  readonly kind: 'struct';
  readonly parameters: readonly { name: string; kind: string }[];
  /** What `alignas` asks for, or 1. */
  readonly alignment: number;
  readonly fields: readonly FieldDeclaration[];
}

export interface EnumDeclaration extends Declared {
  readonly kind: 'enum';
  readonly base: string;
  readonly codes: ReadonlyMap<string, number>;
}

export type Declaration = StructDeclaration | EnumDeclaration;

export interface KernelDeclaration extends Declared {
  readonly type: Spelling;
}

export interface Source {
  /** From the kernels' folder. */
  readonly path: string;
  readonly includes: string[];
  /** Every `constexpr int kName = 8`, since one may size an array. */
  readonly constants: [name: string, value: number][];
  readonly declarations: Declaration[];
  readonly kernels: KernelDeclaration[];
}

const INTEGER_WORDS = ['unsigned', 'signed', 'long', 'short', 'int', 'char'];

function parseSpelling(cursor: Cursor): Spelling {
  if (/^\d+$/.test(cursor.peek())) return { name: cursor.next(), args: [] };
  cursor.accept('const');
  let name = cursor.name();
  while (INTEGER_WORDS.includes(name.split(' ')[0]!) && INTEGER_WORDS.includes(cursor.peek()))
    name += ` ${cursor.next()}`;
  while (cursor.accept('::')) name += `::${cursor.name()}`;
  if (!cursor.accept('<')) return { name, args: [] };
  const args = cursor.list(() => parseSpelling(cursor));
  cursor.expect('>');
  return { name, args };
}

function parseFields(cursor: Cursor): FieldDeclaration[] {
  const spelling = parseSpelling(cursor);
  const fields = cursor.list((): FieldDeclaration => {
    const { place } = cursor;
    const type = cursor.peek() === '*' ? 'pointer' : spelling;
    while (cursor.accept('*', 'const', '__restrict__', '__restrict'));
    const name = cursor.name();
    if (!cursor.accept('[')) return { name, place, type };
    const length = parseSpelling(cursor);
    cursor.expect(']', "An array's length is a number or a name.");
    return { name, place, type, length };
  });
  cursor.expect(';', 'A field has no initialiser, bit width or second dimension.');
  const counted = /^\/\/ @length (\w+)\s*$/.exec(cursor.peek());
  if (counted) {
    if (fields.length > 1 || cursor.place !== fields[0]!.place)
      fail(cursor.place, '@length goes after one field, on its line');
    fields[0]!.counts = counted[1]!;
    cursor.next();
  }
  return fields;
}

/** Whether the next member is one that takes no room: a method, a constant or an alias. */
function takesNoRoom(cursor: Cursor): boolean {
  if (['static', 'using', 'template', 'static_assert', 'friend'].includes(cursor.peek())) return true;
  for (let ahead = 0; !['', ';', '{', '=', '['].includes(cursor.peek(ahead)); ahead++) {
    const text = cursor.peek(ahead);
    if (['virtual', 'alignas', '__attribute__', 'decltype'].includes(text) || text.startsWith('#'))
      fail(cursor.place, `"${text}" cannot stand among a kernel's arguments`);
    if (isMarker(text)) return false;
    if (text === 'operator') return true;
    if (text === '(') return cursor.peek(ahead + 1) !== '*';
  }
  return false;
}

function skipMember(cursor: Cursor): void {
  for (let depth = 0; ;) {
    const text = cursor.next();
    if (text === '{' || text === '(') depth++;
    if (text === '}' || text === ')') depth--;
    if (depth === 0 && (text === ';' || text === '}')) break;
  }
  cursor.accept(';');
}

function parseAlignment(cursor: Cursor): number {
  if (!cursor.accept('alignas')) return 1;
  cursor.expect('(');
  const bytes = cursor.next();
  if (!/^[1-9]\d*$/.test(bytes)) fail(cursor.place, `alignas takes a number, got "${bytes}"`);
  cursor.expect(')');
  return Number(bytes);
}

function parseStruct(cursor: Cursor): StructDeclaration {
  const { place } = cursor;
  let parameters: StructDeclaration['parameters'] = [];
  if (cursor.accept('template')) {
    cursor.expect('<');
    parameters = cursor.list(() => {
      const kind = cursor.accept('class', 'typename') ? 'class' : cursor.next();
      if (kind !== 'class' && kind !== 'int') fail(place, `a template takes classes and ints, got "${kind}"`);
      return { kind, name: cursor.name() };
    });
    cursor.expect('>', 'A template parameter has no default.');
  }
  cursor.expect('struct', '@arguments marks a struct or an enum.');
  const alignment = parseAlignment(cursor);
  const name = cursor.name();
  cursor.expect('{', 'A marked struct has no base and no attribute.');
  const fields: FieldDeclaration[] = [];
  while (!cursor.accept('}')) {
    if (takesNoRoom(cursor)) skipMember(cursor);
    else if (cursor.peek() === 'struct') fail(cursor.place, 'declare and mark this struct by itself');
    else fields.push(...parseFields(cursor));
  }
  if (fields.length === 0) fail(place, `${name} has no fields`);
  return { kind: 'struct', name, place, parameters, alignment, fields };
}

function parseEnum(cursor: Cursor): EnumDeclaration {
  const { place } = cursor;
  cursor.accept('class');
  const name = cursor.name();
  cursor.expect(':', 'A marked enum states its base type.');
  const base = parseSpelling(cursor).name;
  const codes = new Map<string, number>();
  cursor.expect('{');
  for (let code = 0; !cursor.accept('}'); code++) {
    const member = cursor.name();
    if (!/^k[A-Z]/.test(member)) fail(place, `${member} must be spelt like kFloat32`);
    if (cursor.accept('=')) {
      const text = (cursor.accept('-') ? '-' : '') + cursor.next();
      code = codes.get(text) ?? (/^-?\d+$/.test(text) ? Number(text) : NaN);
      if (Number.isNaN(code)) fail(place, `${member} must equal a number or an earlier member`);
    }
    codes.set(member, code);
    if (cursor.peek() !== '}') cursor.expect(',');
  }
  return { kind: 'enum', name, place, base, codes };
}

function parseKernels(text: string, place: string): KernelDeclaration[] {
  const cursor = new Cursor(tokenize(text, ''), place);
  const type = parseSpelling(cursor);
  cursor.expect(':', 'Write "// @kernels Struct: first second".');
  const kernels: KernelDeclaration[] = [];
  do kernels.push({ name: cursor.name(), place, type });
  while (!cursor.isDone);
  return kernels;
}

export function parse(text: string, path: string): Source {
  const source: Source = { path, includes: [], constants: [], declarations: [], kernels: [] };
  const cursor = new Cursor(tokenize(text, path));
  while (!cursor.isDone) {
    const { place } = cursor;
    const token = cursor.next().trimEnd();
    const included = /^#\s*include "(.+?)"/.exec(token);
    if (included) {
      source.includes.push(included[1]!);
    } else if (token === 'constexpr' && isName(cursor.peek(1)) && cursor.peek(2) === '=') {
      if (/^\d+$/.test(cursor.peek(3))) source.constants.push([cursor.peek(1), Number(cursor.peek(3))]);
    } else if (token === '// @arguments') {
      source.declarations.push(cursor.accept('enum') ? parseEnum(cursor) : parseStruct(cursor));
    } else if (token.startsWith('// @kernels ')) {
      source.kernels.push(...parseKernels(token.slice('// @kernels '.length), place));
    } else if (isMarker(token)) {
      fail(place, `"${token}" is no marker here. They are @arguments, @kernels and, after a field, @length`);
    }
  }
  return source;
}
