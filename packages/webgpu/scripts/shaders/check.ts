// Finds the names that a shader uses and does not declare, in all of its branches at once.
import { PARAM_BYTES } from '../../src/device/limits.js';
import {
  fail,
  PRELUDE,
  presenceSwitch,
  withTemplates,
  type File,
  type Files,
  type Line,
  type SwitchType,
} from './parse.js';

/** The switches that the device sets. A shader may declare `THREADS` to set it itself. */
const DEVICE_SWITCHES = {
  THREADS: 'u32',
  SUBGROUP: 'u32',
  PACKS_HALVES: 'bool',
  EXP_KEEPS_NAN: 'bool',
} as const;

const WGSL_NAMES = ['workgroup_size', 'workgroup_id', 'num_workgroups', 'local_invocation_index'];

/** UPPER_CASE names, and those that a template's `$` went into. */
const SUBSTITUTED_NAME = /(?<![\w.])(?:[A-Z][A-Z\d_]*|[a-z][A-Za-z\d]*_\w+)\b/g;
const INDEXED_NAME = /(?<![\w.])\w+(?=\[)/g;
const WGSL_DECLARATION = /(?<=\b(?:const|fn|alias|let|var(?:<\w+>)?) )\w+|\w+(?=:)/g;

interface Names {
  switches: Map<string, SwitchType>;
  params: Set<string>;
  /** What WGSL code can name. */
  code: Set<string>;
}

/** Each file that the shader can reach, with its lines. */
function reach(files: Files, file: File, reached = new Map<File, Line[]>()): Map<File, Line[]> {
  if (reached.has(file)) return reached;
  const lines = withTemplates(files, file.lines);
  reached.set(file, lines);
  for (const line of lines) {
    if (line.kind === 'include' && !line.instance) reach(files, files.get(line.file)!, reached);
  }
  return reached;
}

function namesOf(lines: readonly Line[]): Names {
  const switches = new Map<string, SwitchType>(Object.entries(DEVICE_SWITCHES));
  const params = new Set(['groups', 'zero']);
  const code = new Set(WGSL_NAMES);
  for (const line of lines) {
    if (line.kind === 'switch') switches.set(line.name, line.type);
    else if (line.kind === 'flag') switches.set(line.name, 'bool');
    else if (line.kind === 'include' && line.isOptional) switches.set(presenceSwitch(line), 'bool');
    else if (line.kind === 'param') params.add(line.name);
    else if (line.kind === 'buffer') {
      code.add(line.name).add(`${line.name}_load`);
      if (line.isOptional) params.add(line.name);
      if (!line.isWritten) switches.set(`${line.name}_IN_PLACE`, 'bool');
    } else for (const [name] of line.text.matchAll(WGSL_DECLARATION)) code.add(name);
  }
  for (const [name, type] of switches) if (typeof type === 'string') code.add(name);
  return { switches, params, code };
}

function checkCondition(line: Line, condition: string, { switches }: Names): void {
  for (const term of condition.split(/ (?:&&|\|\|) /)) {
    const [, tested, compared, word] =
      /^(?:!?(\w+)|(\w+) [=!]= (\w+))$/.exec(term) ?? fail(line, `cannot read "${term}"`);
    const name = tested ?? compared!;
    const type = switches.get(name) ?? fail(line, `${name} is not a switch`);
    const fits =
      typeof type !== 'string' ? type.includes(word!) : !word || (type === 'u32' && /^\d+$/.test(word));
    if (!fits) fail(line, `"${term}" does not fit ${name}, which is ${[type].flat().join(' or ')}`);
  }
}

function checkCode(line: Line, text: string, { params, code }: Names): void {
  for (const [use, name] of text.matchAll(/\bparams\.(\w+)/g)) {
    if (!params.has(name!)) fail(line, `${use} is not a parameter`);
  }
  for (const [name] of [...text.matchAll(SUBSTITUTED_NAME), ...text.matchAll(INDEXED_NAME)])
    if (!code.has(name)) fail(line, `${name} is not declared`);
}

/** One launch would have to give such a name twice. */
function checkDeclaredOnce(reached: Map<File, Line[]>): void {
  const owners = new Map<string, File>();
  const declaring = (file: File): boolean =>
    reached
      .get(file)!
      .some((line) => ['switch', 'param', 'buffer'].includes(line.kind) || declaresThrough(line));
  const declaresThrough = (line: Line): boolean =>
    line.kind === 'include' && [...reached.keys()].some((file) => file.name === line.file && declaring(file));
  for (const [file, lines] of reached) {
    for (const line of lines) {
      const isDeclaration = line.kind === 'switch' || line.kind === 'param' || line.kind === 'buffer';
      const name = isDeclaration
        ? line.name
        : line.kind === 'include' && declaresThrough(line) && `${line.file}.wgsl`;
      if (!name) continue;
      const owner = owners.get(name) ?? file;
      if (owner !== file) fail(line, `${owner.name}.wgsl has ${name} already`);
      owners.set(name, file);
    }
  }
}

/** At most: it counts every branch, and the padding before an array. */
function paramBytes(lines: readonly Line[]): number {
  const sizes = new Map<string, number>([
    ['groups', 4],
    ['zero', 4],
  ]);
  for (const line of lines) {
    if (line.kind === 'buffer' && line.isOptional) sizes.set(line.name, 4);
    if (line.kind !== 'param') continue;
    const vectors = /(\d+)>/.exec(line.type)?.[1];
    sizes.set(line.name, vectors ? 16 * Number(vectors) + 12 : 4);
  }
  return [...sizes.values()].reduce((total, bytes) => total + bytes);
}

export function checkShader(files: Files, shader: File): void {
  const reached = reach(files, shader, reach(files, files.get(PRELUDE)!));
  const lines = [...reached.values()].flat();
  const names = namesOf(lines);
  const aliases = new Set(lines.flatMap((line) => (line.kind === 'alias' ? [line.name] : [])));
  const whole = { place: `${shader.name}.wgsl` };
  if (shader.isTemplate || !names.code.has('run')) fail(whole, 'nothing includes it, and it has no run()');
  if (paramBytes(lines) > PARAM_BYTES) fail(whole, `its parameters take more than ${PARAM_BYTES} bytes`);
  checkDeclaredOnce(reached);

  for (const line of lines) {
    if ('condition' in line) checkCondition(line, line.condition, names);
    else if (line.kind === 'code') checkCode(line, line.text, names);
    else if (line.kind === 'unroll') {
      const isConstant = /^\d+$/.test(line.count) || names.switches.get(line.count) === 'u32';
      if (!isConstant) fail(line, `${line.count} is neither a number nor a u32 switch`);
    } else if ('count' in line && !aliases.has(line.count)) checkCode(line, line.count, names);
  }
}
