import { DTYPES } from '@loglik/core/backend';
import { membersOf, type Declaration, type Member } from './arguments.js';
import { camelCase, presenceSwitch, type File, type Files, type Line } from './parse.js';

const HEADER = `// Generated from kernels/**/*.wgsl by scripts/generate.ts. Edit those, not this.
import type { Dtype } from '@loglik/core';
import type { ArgumentWriter, Shader } from '../device/arguments.js';
import type { Memory } from '../device/memory.js';`;

const pascalCase = ({ name }: File): string => camelCase(`-${name}`);

function declaredType(declaration: Declaration): string {
  if (declaration.kind === 'buffer') return declaration.isOptional ? 'Memory | null' : 'Memory';
  const { type } = declaration;
  if (type === DTYPES) return 'Dtype';
  if (typeof type !== 'string') return type.map((word) => `'${word}'`).join(' | ');
  return type === 'bool' ? 'boolean' : type.startsWith('array') ? 'readonly number[]' : 'number';
}

function typeOf(value: Member['value']): string {
  if (!Array.isArray(value)) return 'kind' in value ? declaredType(value) : `${pascalCase(value)}Arguments`;
  const fields = value.map(
    (each) => `readonly ${each.key}: ${typeOf(each.value)}${each.presence ? ' | null' : ''};`,
  );
  return `{ ${fields.join(' ')} }`;
}

function writeDeclaration(declaration: Declaration, path: string): string {
  const call = (method: string, ...more: string[]): string =>
    `w.${method}(${[`'${declaration.name}'`, path, ...more].join(', ')});`;
  if (declaration.kind === 'switch') return call('switch');
  if (declaration.kind === 'buffer') {
    const bind = call(declaration.isWritten ? 'write' : 'read');
    return declaration.isOptional ? `${bind} w.bool('${declaration.name}', ${path} !== null);` : bind;
  }
  const vectors = /(\d+)>/.exec(declaration.type)?.[1];
  return vectors ? call('vectors', vectors) : call(declaration.type);
}

function writeValue(value: Member['value'], path: string): string {
  if (!Array.isArray(value))
    return 'kind' in value ? writeDeclaration(value, path) : `write${pascalCase(value)}(w, ${path});`;
  const statements = value.map(({ key, value: inner, presence }) => {
    const write = writeValue(inner, `${path}.${key}`);
    const isGiven = `${path}.${key} !== null`;
    return presence ? `w.switch('${presence}', ${isGiven});\n  if (${isGiven}) { ${write} }` : write;
  });
  return statements.join('\n  ');
}

/** What is left of a line for src/device/preprocess.ts: the writers carry the switches and the parameters. */
function shipped(line: Line): string[] {
  if (line.kind === 'switch' || line.kind === 'param') return [];
  const text = line.text.replace(/^(#\w+)\?/, '$1');
  return line.kind === 'include' && line.isOptional
    ? [`#if ${presenceSwitch(line)}`, text, '#endif']
    : [text];
}

export function printModule(files: Files, shaders: readonly File[]): string {
  const blocks = [HEADER];
  for (const file of files.values()) {
    const members = file.isTemplate ? [] : membersOf(files, file);
    if (members.length === 0 && !shaders.includes(file)) continue;
    const name = pascalCase(file);
    blocks.push(
      `export interface ${name}Arguments ${typeOf(members)}`,
      `export function write${name}(w: ArgumentWriter, a: ${name}Arguments): void {\n  ${writeValue(members, 'a')}\n}`,
    );
  }
  const entries = shaders.map((file) => {
    const [name, type] = [pascalCase(file), `Shader<${pascalCase(file)}Arguments>`];
    return `  ${camelCase(file.name)}: { file: '${file.name}', write: write${name} } as ${type},`;
  });
  const sources = [...files.values()].map(
    ({ name, lines }) => `  '${name}': ${JSON.stringify(lines.flatMap(shipped).join('\n'))},`,
  );
  blocks.push(
    `export const shaders = {\n${entries.join('\n')}\n};`,
    `export const SOURCES: Readonly<Record<string, string>> = {\n${sources.join('\n')}\n};\n`,
  );
  return blocks.join('\n\n');
}
