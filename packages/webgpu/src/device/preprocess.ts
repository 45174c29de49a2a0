// Specialises a shader. kernels/README.md describes the directives, and the build has checked every name.
import type { SwitchValue } from './arguments.js';

export interface Binding {
  name: string;
  /** `update` reads and writes. `record` writes a page that many calls share. */
  role: 'read' | 'write' | 'update' | 'record';
  type: string;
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

/** The lines and the bindings of the branches that `switches` take. Flags and aliases are added to `switches`. */
export class Expansion {
  readonly lines: string[] = [];
  readonly bindings: Binding[] = [];
  readonly #included = new Set<string>();
  readonly #sources: Readonly<Record<string, string>>;
  readonly #switches: Map<string, SwitchValue>;

  constructor(sources: Readonly<Record<string, string>>, switches: Map<string, SwitchValue>) {
    this.#sources = sources;
    this.#switches = switches;
  }

  include(file: string, instance = ''): void {
    if (this.#included.has(`${file} ${instance}`)) return;
    this.#included.add(`${file} ${instance}`);
    const branches: ('taken' | 'waiting' | 'over')[] = [];
    const loops: Loop[] = [];
    for (const line of this.#sources[file]!.replaceAll('$', instance).split('\n')) {
      const [word = '', name = '', ...words] = line.split(' ');
      const rest = words.join(' ');
      const isSkipped = branches.some((branch) => branch !== 'taken');
      const choose = () => (word === '#else' || this.#holds(line.slice(word.length)) ? 'taken' : 'waiting');
      if (word === '#if') branches.push(isSkipped ? 'over' : choose());
      else if (word === '#elif' || word === '#else')
        branches.push(branches.pop() === 'waiting' ? choose() : 'over');
      else if (word === '#endif') branches.pop();
      else if (isSkipped) continue;
      else if (word === '#unroll' || word === '#loop') {
        const count = String(
          word === '#unroll' && isNaN(Number(rest)) ? this.#value(rest) : (this.#switches.get(rest) ?? rest),
        );
        loops.push({ index: name, count, isUnrolled: word === '#unroll', start: this.lines.length });
      } else if (word === '#end') {
        const loop = loops.pop()!;
        this.lines.push(repeated(loop, this.lines.splice(loop.start).join('\n')));
      } else if (word === '#include') this.include(name, rest);
      else if (word === '#flag') this.#switches.set(name, this.#holds(rest));
      else if (word === '#alias') this.#switches.set(name, rest);
      else if (word.startsWith('#'))
        this.bindings.push({ name, role: word.slice(1) as Binding['role'], type: rest });
      else this.lines.push(line);
    }
  }

  /** The build cannot tell that a flag is set before it is used, or that an optional include was given. */
  #value(name: string): SwitchValue {
    const value = this.#switches.get(name);
    if (value === undefined) throw new Error(`a shader uses ${name} where it has no value`);
    return value;
  }

  #holds(condition: string): boolean {
    return condition.split('||').some((clause) =>
      clause.split('&&').every((term) => {
        const [name = '', operator, word] = term.trim().split(' ');
        if (operator) return (String(this.#value(name)) === word) === (operator === '==');
        return name.startsWith('!') ? !this.#value(name.slice(1)) : Boolean(this.#value(name));
      }),
    );
  }
}
