// Reads the directives of WGSL files. kernels/README.md describes them.
import { basename } from 'node:path';
import { DTYPES } from '@loglik/core/backend';

/** The file that every shader starts with. */
export const PRELUDE = 'prelude';

/** What a switch can be: `bool`, `u32`, or one of some words. */
export type SwitchType = 'bool' | 'u32' | readonly string[];

type Meaning =
  | { kind: 'code' | 'else' | 'endif' | 'end' }
  | { kind: 'if' | 'elif'; condition: string }
  | { kind: 'flag'; name: string; condition: string }
  | { kind: 'alias'; name: string; count: string }
  | { kind: 'unroll' | 'loop'; index: string; count: string }
  | { kind: 'include'; file: string; instance: string | undefined; isOptional: boolean }
  | { kind: 'switch'; name: string; type: SwitchType }
  | { kind: 'param'; name: string; type: string }
  | { kind: 'buffer'; name: string; isWritten: boolean; isOptional: boolean };

/** `place` is the path and the line's number. `text` has no comment and no indent. */
export type Line = Meaning & { place: string; text: string };
export type LineOf<Kind> = Line & { kind: Kind };

export interface File {
  name: string;
  lines: Line[];
  /** It has `$`, and so is included under a name. */
  isTemplate: boolean;
}

export type Files = ReadonlyMap<string, File>;

export function fail({ place }: { place: string }, message: string): never {
  throw new Error(`${place}: ${message}`);
}

const PARAM_TYPE = /^(?:u32|i32|f32|bool|array<vec4u, \d+>)$/;
const SWITCH_NAME = /^(?:(?:\$|[a-z]\w*)_)?[A-Z][A-Z\d_]*$/;

function switchType(words: string[]): SwitchType | undefined {
  if (words.length > 1) return words;
  const [word] = words;
  return word === 'dtype' ? DTYPES : word === 'bool' || word === 'u32' ? word : undefined;
}

/** `undefined` for a directive that does not exist, or that has the wrong words after it. */
function meaningOf(text: string): Meaning | undefined {
  if (!text.startsWith('#')) return { kind: 'code' };
  const [directive = '', name = '', ...words] = text.slice(1).split(' ');
  const rest = words.join(' ');
  const isOptional = directive.endsWith('?');
  if (directive === 'else' || directive === 'endif' || directive === 'end')
    return name ? undefined : { kind: directive };
  if (directive === 'if' || directive === 'elif')
    return { kind: directive, condition: text.slice(directive.length + 2) };
  if (/^include\??$/.test(directive))
    return words.length > 1 ? undefined : { kind: 'include', file: name, instance: words[0], isOptional };
  if (!rest) return undefined;
  if (/^(?:read|write|update|record)\??$/.test(directive))
    return { kind: 'buffer', name, isWritten: !directive.startsWith('read'), isOptional };
  if (directive === 'unroll' || directive === 'loop') return { kind: directive, index: name, count: rest };
  if (directive === 'param') return PARAM_TYPE.test(rest) ? { kind: 'param', name, type: rest } : undefined;
  if (!SWITCH_NAME.test(name)) return undefined;
  if (directive === 'flag') return { kind: 'flag', name, condition: rest };
  if (directive === 'alias') return { kind: 'alias', name, count: rest };
  const type = switchType(words);
  return directive === 'switch' && type ? { kind: 'switch', name, type } : undefined;
}

function parseLine(place: string, text: string): Line {
  return { ...(meaningOf(text) ?? fail({ place }, `"${text}" is not a directive`)), place, text };
}

function checkNesting(lines: readonly Line[]): void {
  const open: Line[] = [];
  const closes = {
    elif: ['if', 'elif'],
    else: ['if', 'elif'],
    endif: ['if', 'elif', 'else'],
    end: ['unroll', 'loop'],
  };
  for (const line of lines) {
    const { kind } = line;
    if (kind in closes && !closes[kind as keyof typeof closes].includes(open.pop()?.kind ?? ''))
      fail(line, `#${kind} has nothing to close`);
    if (['if', 'elif', 'else', 'unroll', 'loop'].includes(kind)) open.push(line);
  }
  if (open[0]) fail(open[0], `#${open[0].kind} is never closed`);
}

function checkInclude(files: Files, line: LineOf<'include'>): void {
  const file = files.get(line.file) ?? fail(line, `there is no ${line.file}.wgsl`);
  if (file.isTemplate !== (line.instance !== undefined))
    fail(line, `${file.name}.wgsl ${file.isTemplate ? 'needs a name for its $' : 'takes no name'}`);
}

export function parseFiles(texts: ReadonlyMap<string, string>): Files {
  const files = new Map<string, File>();
  for (const [path, source] of texts) {
    const name = basename(path, '.wgsl');
    if (files.has(name)) fail({ place: path }, 'another folder has a file of this name');
    const lines = source.split('\n').flatMap((line, at) => {
      const text = line.replace(/\/\/.*/, '').trim();
      return text ? [parseLine(`${path}:${at + 1}`, text)] : [];
    });
    checkNesting(lines);
    files.set(name, { name, lines, isTemplate: lines.some(({ text }) => text.includes('$')) });
  }
  for (const { lines } of files.values()) {
    for (const line of lines) if (line.kind === 'include') checkInclude(files, line);
  }
  return files;
}

/** A file's lines in every branch, each template that it includes after the line that does so. */
export function withTemplates(files: Files, lines: readonly Line[], seen = new Set<string>()): Line[] {
  return lines.flatMap((line) => {
    if (line.kind !== 'include' || !line.instance) return [line];
    const { file, instance } = line;
    if (seen.has(`${file} ${instance}`)) return [line];
    seen.add(`${file} ${instance}`);
    const named = files
      .get(file)!
      .lines.map(({ place, text }) => parseLine(place, text.replaceAll('$', instance)));
    return [line, ...withTemplates(files, named, seen)];
  });
}

/** From kebab-case or UPPER_CASE. */
export function camelCase(name: string): string {
  const lowered = /[a-z]/.test(name) ? name : name.toLowerCase();
  return lowered.replace(/[-_](.)/g, (_, letter: string) => letter.toUpperCase());
}

/** The switch that tells whether a launch gave what an `#include?` needs. */
export function presenceSwitch({ file, instance }: LineOf<'include'>): string {
  return `HAS_${(instance ?? camelCase(file)).replace(/[A-Z]/g, '_$&').toUpperCase()}`;
}
