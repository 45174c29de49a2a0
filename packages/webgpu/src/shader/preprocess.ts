import { LIBRARY } from '../wgsl/library.js';
import type { Constant } from './launch.js';
import { ParamLayout, type Field } from './params.js';

/**
 * What a shader is specialised on. Numbers and booleans also become WGSL constants; strings serve `#if` and
 * `#loop`, and name types.
 */
export type Constants = Readonly<Record<string, Constant>>;

export interface Binding {
  name: string;
  /** `update` reads and writes. `record` writes a page that many calls share. */
  role: 'read' | 'write' | 'update' | 'record';
  type: string;
  /** The written binding that holds the same buffer. WebGPU forbids binding it twice. */
  aliasOf?: string;
}

export interface Shader {
  code: string;
  bindings: Binding[];
  params: ParamLayout;
}

function holds(condition: string, constants: Constants): boolean {
  return condition.split('||').some((clause) =>
    clause.split('&&').every((term) => {
      const [name = '', operator, word] = term.trim().split(' ');
      if (operator) return (String(constants[name]) === word) === (operator === '==');
      return name.startsWith('!') ? !constants[name.slice(1)] : Boolean(constants[name]);
    }),
  );
}

interface Loop {
  index: string;
  count: string;
  isUnrolled: boolean;
  /** The first line of its body. */
  start: number;
}

function repeated({ index, count, isUnrolled }: Loop, body: string): string {
  if (isUnrolled || count === '1')
    return Array.from({ length: Number(count) }, (_, i) => `{ const ${index} = ${i}u;\n${body}\n}`).join(
      '\n',
    );
  const head = `for (var ${index} = 0u; ${index} < 0x7fffffffu; ${index}++)`;
  return `${head} {\nif (${index} >= ${count}) { break; }\n${body}\n}`;
}

/**
 * Expands these directives, each on a line of its own:
 *
 * - `#include file [name]`: a file of the library, once, with `name` in place of each `$`.
 * - `#if`, `#elif`, `#else`, `#endif`: on `NAME`, `!NAME`, `NAME == word` and `NAME != word`, with `&&` and `||`.
 * - `#unroll i COUNT`, `#end`: a copy for each constant `i`, which keeps arrays in registers.
 * - `#loop i count`, `#end`: counts up to a constant or an expression. It is the form for a hot loop, since Dawn gives
 *   a `for` whose bound is not a constant a 64-bit counter, which stays even around a single pass.
 * - `#param name type`: a field of `params`.
 * - `#read`, `#write`, `#update` or `#record`, then `name [type]`: a storage array of `type`, or else of the constant
 *   `name_ELEMENT`. It comes with `name_load(i)`, and with `params.name`, which tells if it is `ABSENT`.
 */
class Expansion {
  readonly lines: string[] = [];
  readonly bindings: Binding[] = [];
  readonly fields: Field[] = [];
  readonly #included = new Set<string>();
  readonly #constants: Constants;

  constructor(constants: Constants) {
    this.#constants = constants;
  }

  add(source: string): void {
    const branches: ('taken' | 'waiting' | 'over')[] = [];
    const loops: Loop[] = [];
    for (const line of source.split('\n')) {
      const [word = '', first = '', ...rest] = line.split(' ');
      const condition = line.slice(word.length);
      if (word === '#if') branches.push(holds(condition, this.#constants) ? 'taken' : 'waiting');
      else if (word === '#endif') branches.pop();
      else if (word === '#elif' || word === '#else') {
        if (branches.pop() !== 'waiting') branches.push('over');
        else branches.push(word === '#else' || holds(condition, this.#constants) ? 'taken' : 'waiting');
      } else if (branches.some((branch) => branch !== 'taken')) continue;
      else if (word === '#unroll' || word === '#loop') {
        const written = rest.join(' ');
        const count = String(this.#constants[written] ?? written);
        loops.push({ index: first, count, isUnrolled: word === '#unroll', start: this.lines.length });
      } else if (word === '#end') {
        const loop = loops.pop()!;
        const body = this.lines.splice(loop.start).join('\n');
        this.lines.push(repeated(loop, body));
      } else if (word.startsWith('#')) this.#declare(word.slice(1), first, rest.join(' '));
      else this.lines.push(line);
    }
  }

  #declare(directive: string, name: string, detail: string): void {
    if (directive === 'param') this.fields.push({ name, type: detail });
    else if (directive !== 'include') {
      const type = detail || String(this.#constants[`${name}_ELEMENT`]);
      this.bindings.push({ name, role: directive as Binding['role'], type });
      this.fields.push({ name, type: 'u32' });
    } else if (!this.#included.has(`${name} ${detail}`)) {
      this.#included.add(`${name} ${detail}`);
      this.add(LIBRARY[name]!.replaceAll('$', detail));
    }
  }
}

/** The constant `name_ALIAS` names the written binding that has the same buffer as the binding `name`. */
export function preprocess(source: string, constants: Constants): Shader {
  const expansion = new Expansion(constants);
  expansion.add(`#include prelude\n${source}`);
  const { lines, bindings, fields } = expansion;
  const params = new ParamLayout(fields);

  for (const [name, value] of Object.entries(constants)) {
    if (typeof value === 'number' || typeof value === 'boolean')
      lines.push(`const ${name} = ${value}${typeof value === 'number' ? 'u' : ''};`);
  }
  lines.push(params.declaration);
  lines.push('@group(0) @binding(0) var<uniform> params: Params;');
  let slot = 1;
  for (const binding of bindings) {
    binding.aliasOf = constants[`${binding.name}_ALIAS`] as string | undefined;
    const { name, type, role } = bindings.find((other) => other.name === binding.aliasOf) ?? binding;
    const isAtomic = type.startsWith('atomic');
    const load = isAtomic ? `atomicLoad(&${name}[i])` : `${name}[i]`;
    lines.push(`fn ${binding.name}_load(i: u32) -> ${isAtomic ? 'u32' : type} { return ${load}; }`);
    if (binding.aliasOf) continue;
    const access = role === 'read' ? 'read' : 'read_write';
    lines.push(`@group(0) @binding(${slot++}) var<storage, ${access}> ${name}: array<${type}>;`);
  }
  return { code: lines.join('\n'), bindings, params };
}
