// The TypeScript side: a type and a writer for each struct, and the table of kernels.
import { extentOf, layoutOf, type Word } from './layout.js';
import { camelCase, stemOf, type Enum, type Field, type Model, type Struct } from './model.js';
import type { Target } from './targets.js';

const suffixOf = (word: Word): string => (word === 8 ? '' : '32');

const HELPERS = `
function refuse(field: string, wanted: string, value: unknown): never {
  throw new RangeError(\`the kernel argument \${field} must be \${wanted}, got \${String(value)}\`);
}

function setInt32(view: DataView, at: number, value: number, field: string): void {
  if ((value | 0) !== value) refuse(field, 'a 32-bit integer', value);
  view.setInt32(at, value, true);
}

function setUint32(view: DataView, at: number, value: number, field: string): void {
  if (value >>> 0 !== value) refuse(field, 'an unsigned 32-bit integer', value);
  view.setUint32(at, value, true);
}

function setInt64(view: DataView, at: number, value: number, field: string): void {
  if (!Number.isSafeInteger(value)) refuse(field, 'a safe integer', value);
  view.setInt32(at, value | 0, true);
  view.setInt32(at + 4, Math.floor(value / 4294967296), true);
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

function store(type: Field['type'], word: Word, at: string, value: string, label: string): string {
  if (typeof type === 'object') {
    return type.kind === 'enum'
      ? store(type.base, word, at, `codeOf${type.name}(${value})`, label)
      : `write${type.name}${suffixOf(word)}(view, ${at}, ${value});`;
  }
  const integer = (setter: string, whole = value): string => `${setter}(view, ${at}, ${whole}, '${label}');`;
  switch (type) {
    case 'pointer':
      return integer(word === 8 ? 'setInt64' : 'setUint32', `addressOf(${value})`);
    case 'index':
      return integer(word === 8 ? 'setInt64' : 'setInt32');
    case 'int64':
      return integer('setInt64');
    case 'int32':
      return integer('setInt32');
    case 'uint32':
      return integer('setUint32');
    case 'float64':
      return `view.setFloat64(${at}, ${value}, true);`;
    case 'float32':
      return `view.setFloat32(${at}, ${value}, true);`;
    case 'bool':
      return `view.setUint8(${at}, ${value} ? 1 : 0);`;
  }
}

function storeField(struct: Struct, field: Field, offset: number, word: Word): string[] {
  const { type, length, counts } = field;
  const label = camelCase(field.name);
  const value = counts ? `value.${camelCase(counts)}.length` : `value.${label}`;
  if (length === undefined) return [store(type, word, `at + ${offset}`, value, label)];
  const [isWrong, wanted] = isList(struct, field) ? ['>', 'at most'] : ['!==', 'exactly'];
  const at = `at + ${offset} + ${extentOf(type, word).bytes} * i`;
  return [
    `if (${value}.length ${isWrong} ${length}) refuse('${label}', '${wanted} ${length} long', ${value}.length);`,
    `for (let i = 0; i < ${value}.length; i++) ${store(type, word, at, `${value}[i]!`, label)}`,
  ];
}

function emitWriter(struct: Struct, word: Word): string {
  const { name, fields } = struct;
  const { bytes, offsets } = layoutOf(struct, word);
  const places = fields.map((field, i) => `${camelCase(field.name)}: ${offsets[i]}`);
  const stores = fields.flatMap((field, i) => storeField(struct, field, offsets[i]!, word));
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
