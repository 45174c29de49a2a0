import { describe } from '../errors.js';
import type { OpCall } from '../runtime/op-call.js';

/** The type of a gradient, where `W` lists those that were asked for. A list whose length is not known may hold anything. */
export type IfWanted<W extends readonly string[], Name, T> = Name extends W[number]
  ? number extends W['length']
    ? T | null
    : T
  : null;

export function readWrt<M, Name extends string>(
  call: OpCall<M>,
  given: unknown,
  names: readonly Name[],
): readonly Name[] {
  if (given === undefined) return names;
  const refuse = (found: unknown): never => {
    const quoted = names.map((name) => `'${name}'`);
    return call.refuse(
      `wrt must be a list of any of ${quoted.slice(0, -1).join(', ')} and ${quoted.at(-1)}, got ${describe(found)}`,
    );
  };
  if (!Array.isArray(given)) return refuse(given);
  return Array.from(given, (name: unknown) => (names.includes(name as Name) ? (name as Name) : refuse(name)));
}
