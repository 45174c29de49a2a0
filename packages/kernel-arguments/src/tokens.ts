export interface Token {
  readonly text: string;
  /** `file:line`, for messages. */
  readonly place: string;
}

export function fail(place: string, message: string): never {
  throw new Error(`${place}: ${message}`);
}

const TOKEN =
  /\/\/.*|\/\*[^]*?\*\/|#(?:.*\\\n)*.*|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])'|\d[\w.']*|\w+|::|\n|\S/g;

export const isMarker = (text: string): boolean => /^\/[/*]+\s*@/.test(text);
export const isName = (text: string): boolean => /^[A-Za-z_]\w*$/.test(text);

/** A marker and a preprocessor line are one token each. Other comments are dropped. */
export function tokenize(source: string, file: string, firstLine = 1): Token[] {
  const tokens: Token[] = [];
  let line = firstLine;
  for (const [text] of source.matchAll(TOKEN)) {
    const isComment = /^\/[/*]/.test(text);
    if (text !== '\n' && (!isComment || isMarker(text))) tokens.push({ text, place: `${file}:${line}` });
    line += text.split('\n').length - 1;
  }
  return tokens;
}

/** Reads tokens from left to right. */
export class Cursor {
  readonly #tokens: readonly Token[];
  readonly #place: string | undefined;
  #at = 0;

  /** Messages name `place`, if it is given, and otherwise the token at hand. */
  constructor(tokens: readonly Token[], place?: string) {
    this.#tokens = tokens;
    this.#place = place;
  }

  get isDone(): boolean {
    return this.#at >= this.#tokens.length;
  }

  get place(): string {
    return this.#place ?? (this.#tokens[this.#at] ?? this.#tokens.at(-1)!).place;
  }

  peek(ahead = 0): string {
    return this.#tokens[this.#at + ahead]?.text ?? '';
  }

  next(): string {
    if (this.isDone) fail(this.place, 'the declaration ends too soon');
    return this.#tokens[this.#at++]!.text;
  }

  accept(...texts: string[]): boolean {
    const isNext = texts.includes(this.peek());
    if (isNext) this.#at++;
    return isNext;
  }

  expect(text: string, rule = ''): void {
    if (!this.accept(text)) fail(this.place, `expected "${text}", got "${this.peek()}". ${rule}`.trimEnd());
  }

  name(): string {
    if (!isName(this.peek())) fail(this.place, `expected a name, got "${this.peek()}"`);
    return this.next();
  }

  /** Items between commas. */
  list<T>(item: () => T): T[] {
    const items = [item()];
    while (this.accept(',')) items.push(item());
    return items;
  }
}
