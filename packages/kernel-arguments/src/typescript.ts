// The TypeScript side: a type and a writer for each struct, and the table of kernels.
import { extentOf, layoutOf, type Word } from './layout.js';
import { camelCase, stemOf, type Enum, type Field, type Model, type Struct } from './model.js';
import type { Target } from './targets.js';

const suffixOf = (word: Word): string => (word === 8 ? '' : '32');

const HELPERS = `
function refuse(field: string, wanted: string, value: unknown): never {
  throw new RangeError(\`the kernel argument \${field} must be \${wanted}, got \${String(value)}\`);
}`;

/** `kFloat32` is `'float32'`. */
const literalOf = (member: string): string => `'${member[1]!.toLowerCase()}${member.slice(2)}'`;

function emitEnum({ name, codes }: Enum): string {
  const literals = [...codes.keys()].map(literalOf);
  return `export type ${name} = ${literals.join(' | ')};

export function codeOf${name}(value: ${name}): number {
  switch (value) {
${[...codes].map(([member, code]) => `    case ${literalOf(member)}: return ${code};`).join('\n')}
    default: return refuse('${name}', "one of ${literals.join(', ')}", value);
  }
}`;
}

function typeOf(type: Field['type']): string {
  if (typeof type === 'object') return type.name;
  return type === 'pointer' ? 'Address' : type === 'bool' ? 'boolean' : 'number';
}

const isList = ({ fields }: Struct, field: Field): boolean =>
  fields.some(({ counts }) => counts === field.name);

function emitInterface(struct: Struct): string {
  const lines = struct.fields
    .filter(({ counts }) => !counts)
    .map((field) => {
      const item = typeOf(field.type);
      const array = isList(struct, field) ? `${item}[]` : `[${Array(field.length).fill(item).join(', ')}]`;
      return `  readonly ${camelCase(field.name)}: ${field.length === undefined ? item : `readonly ${array}`};`;
    });
  return `export interface ${struct.name} {\n${lines.join('\n')}\n}`;
}

/** Where a value goes: `base` is an expression, to which `offset` is added. */
interface Place {
  base: string;
  offset: number;
}

const INTEGERS = {
  int32: { wanted: 'a 32-bit integer', isWrong: '(n | 0) !== n', setter: 'setInt32' },
  uint32: { wanted: 'an unsigned 32-bit integer', isWrong: 'n >>> 0 !== n', setter: 'setUint32' },
  int64: { wanted: 'a safe integer', isWrong: '!Number.isSafeInteger(n)', setter: 'setUint32' },
} as const;

function storeInteger(type: keyof typeof INTEGERS, place: Place, value: string, label: string): string[] {
  const { wanted, isWrong, setter } = INTEGERS[type];
  const high = `view.setInt32(${place.base} + ${place.offset + 4}, Math.floor(n / 4294967296), true);`;
  return [
    `{ const n = ${value};`,
    `  if (${isWrong}) refuse('${label}', '${wanted}', n);`,
    `  view.${setter}(${place.base} + ${place.offset}, n, true); ${type === 'int64' ? high : ''} }`,
  ];
}

/** Nested structs are spelt out: an engine inlines only so many calls, and boxes the numbers given to the rest. */
function store(type: Field['type'], word: Word, place: Place, value: string, label: string): string[] {
  const at = `${place.base} + ${place.offset}`;
  if (typeof type === 'object') {
    return type.kind === 'enum'
      ? store(type.base, word, place, `codeOf${type.name}(${value})`, label)
      : storeStruct(type, word, place, value);
  }
  switch (type) {
    case 'pointer':
      return storeInteger(word === 8 ? 'int64' : 'uint32', place, `addressOf(${value})`, label);
    case 'index':
      return storeInteger(word === 8 ? 'int64' : 'int32', place, value, label);
    case 'int64':
    case 'int32':
    case 'uint32':
      return storeInteger(type, place, value, label);
    case 'float64':
      return [`view.setFloat64(${at}, ${value}, true);`];
    case 'float32':
      return [`view.setFloat32(${at}, ${value}, true);`];
    case 'bool':
      return [`view.setUint8(${at}, ${value} ? 1 : 0);`];
  }
}

function storeStruct(struct: Struct, word: Word, { base, offset }: Place, owner: string): string[] {
  const { offsets } = layoutOf(struct, word);
  return struct.fields.flatMap((field, i) => {
    const { type, length, counts } = field;
    const label = camelCase(field.name);
    const place = { base, offset: offset + offsets[i]! };
    const value = counts ? `${owner}.${camelCase(counts)}.length` : `${owner}.${label}`;
    if (length === undefined) return store(type, word, place, value, label);
    const [isWrong, wanted] = isList(struct, field) ? ['>', 'at most'] : ['!==', 'exactly'];
    // One name for each depth of arrays.
    const index = `i${owner.split('[').length}`;
    const item = { base: `${base} + ${extentOf(type, word).bytes} * ${index}`, offset: place.offset };
    return [
      `if (${value}.length ${isWrong} ${length}) refuse('${label}', '${wanted} ${length} long', ${value}.length);`,
      `for (let ${index} = 0; ${index} < ${value}.length; ${index}++) {`,
      ...store(type, word, item, `${value}[${index}]!`, label).map((line) => `  ${line}`),
      '}',
    ];
  });
}

function emitWriter(struct: Struct, word: Word): string {
  const { name, fields } = struct;
  const { bytes, offsets } = layoutOf(struct, word);
  const places = fields.map((field, i) => `${camelCase(field.name)}: ${offsets[i]}`);
  const stores = storeStruct(struct, word, { base: 'at', offset: 0 }, 'value');
  return `export const ${name}Layout${suffixOf(word)} = { bytes: ${bytes}, offsets: { ${places.join(', ')} } } as const;

export function write${name}${suffixOf(word)}(view: DataView, at: number, value: ${name}): void {
  ${stores.join('\n  ')}
}`;
}

function emitKernels({ kernels }: Model, words: readonly Word[]): string {
  const members = words.map(
    (word) => `  readonly bytes${suffixOf(word)}: number;
  readonly write${suffixOf(word)}: (view: DataView, at: number, value: Arguments) => void;`,
  );
  const types = kernels.map(({ name, struct }) => `  readonly ${camelCase(name)}: Kernel<${struct.name}>;`);
  const entries = kernels.map(({ name, source, struct }, id) => {
    const writers = words.map((word) => {
      const suffix = suffixOf(word);
      return `bytes${suffix}: ${layoutOf(struct, word).bytes}, write${suffix}: write${struct.name}${suffix}`;
    });
    return `  ${camelCase(name)}: { name: '${name}', file: '${stemOf(source.path)}', id: ${id}, ${writers.join(', ')} },`;
  });
  return `export interface Kernel<Arguments> {
  readonly name: string;
  /** The name of its source file, with no folder and no extension. */
  readonly file: string;
  /** Its place in the table, from 0. */
  readonly id: number;
${members.join('\n')}
}

export const MAX_ARGUMENT_BYTES = ${Math.max(0, ...kernels.map(({ struct }) => layoutOf(struct, 8).bytes))};

export const kernels: {
${types.join('\n')}
} = {
${entries.join('\n')}
};`;
}

export function emitTypeScript(model: Model, { words, pointer }: Target): string {
  const address = `export type Address = ${pointer.type} | null;

const addressOf = (pointer: Address): number => (pointer === null ? 0 : ${pointer.address});`;
  const types = model.types.flatMap((type) =>
    type.kind === 'enum' ? emitEnum(type) : [emitInterface(type), ...words.map((w) => emitWriter(type, w))],
  );
  return `${[HELPERS, address, ...types, emitKernels(model, words)].join('\n\n')}\n`;
}
