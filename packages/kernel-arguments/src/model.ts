// Resolves the declarations of a package into types, with each use of a template as a type of its own.
import { basename, extname } from 'node:path';
import type { Declaration, EnumDeclaration, Source, Spelling, StructDeclaration } from './parse.js';
import { fail } from './tokens.js';

const SCALARS = {
  Index: 'index',
  int64_t: 'int64',
  'long long': 'int64',
  int32_t: 'int32',
  int: 'int32',
  uint32_t: 'uint32',
  unsigned: 'uint32',
  double: 'float64',
  float: 'float32',
  bool: 'bool',
} as const;

export type Scalar = (typeof SCALARS)[keyof typeof SCALARS] | 'pointer';

export interface Enum extends Omit<EnumDeclaration, 'base'> {
  readonly base: Scalar;
}

export interface Field {
  readonly name: string;
  readonly type: Scalar | Enum | Struct;
  readonly length: number | undefined;
  /** The array whose items this field counts. */
  readonly counts: string | undefined;
}

/** `null` is a class that does not shape the struct, such as the element behind a pointer. */
export type TemplateArgument = number | Struct | null;

export interface Struct {
  readonly kind: 'struct';
  /** In TypeScript: `Axes<3>` is `Axes3`. */
  readonly name: string;
  readonly declaration: StructDeclaration;
  readonly args: readonly TemplateArgument[];
  readonly fields: readonly Field[];
}

export interface Kernel {
  readonly name: string;
  readonly source: Source;
  readonly struct: Struct;
}

export interface Model {
  /** Each comes after those that it holds. */
  readonly types: readonly (Struct | Enum)[];
  readonly kernels: readonly Kernel[];
}

type Bindings = ReadonlyMap<string, TemplateArgument>;

export const isCompiled = (path: string): boolean => /\.(cc|cu)$/.test(path);
export const stemOf = (path: string): string => basename(path, extname(path));
export const camelCase = (name: string): string =>
  name.replace(/_(.)/g, (_, letter: string) => letter.toUpperCase());

function byName<T extends { name: string; place: string }>(items: readonly T[]): Map<string, T> {
  const found = new Map<string, T>();
  for (const item of items) {
    const first = found.get(item.name);
    if (first) fail(item.place, `the name ${item.name} is taken, at ${first.place}`);
    found.set(item.name, item);
  }
  return found;
}

const scalarNamed = (name: string): Scalar | undefined =>
  Object.hasOwn(SCALARS, name) ? SCALARS[name as keyof typeof SCALARS] : undefined;

const isInteger = (type: Field['type'] | undefined): type is Scalar =>
  type === 'index' || type === 'int64' || type === 'int32' || type === 'uint32';

class Resolver {
  readonly types = new Map<string, Struct | Enum>();
  readonly #declarations: ReadonlyMap<string, Declaration>;
  readonly #constants: Source['constants'];

  constructor(sources: readonly Source[]) {
    this.#declarations = byName(sources.flatMap(({ declarations }) => declarations));
    this.#constants = sources.flatMap(({ constants }) => constants);
  }

  type(spelling: Spelling, bindings: Bindings, place: string): Field['type'] {
    const { name } = spelling;
    if (bindings.has(name)) {
      const bound = bindings.get(name);
      if (bound && typeof bound === 'object') return bound;
      fail(place, `${name} has no one size: put it behind a pointer, or make it a marked struct`);
    }
    const declaration = this.#declarations.get(name);
    if (declaration?.kind === 'struct') return this.#struct(declaration, spelling, bindings, place);
    if (declaration) return this.#enum(declaration);
    return (
      scalarNamed(name) ??
      fail(place, `${name} is not marked with "// @arguments", nor one of ${Object.keys(SCALARS).join(', ')}`)
    );
  }

  #number({ name }: Spelling, bindings: Bindings, place: string): number {
    const bound = /^\d+$/.test(name) ? Number(name) : bindings.get(name);
    if (typeof bound === 'number') return bound;
    const values = new Set(this.#constants.filter(([each]) => each === name).map(([, value]) => value));
    if (values.size !== 1) fail(place, `${name} must be a constexpr with one literal value in the package`);
    return [...values][0]!;
  }

  #enum(declaration: EnumDeclaration): Enum {
    const base = scalarNamed(declaration.base);
    if (!isInteger(base)) fail(declaration.place, `${declaration.base} is not a known integer type`);
    if (!this.types.has(declaration.name)) this.types.set(declaration.name, { ...declaration, base });
    return this.types.get(declaration.name) as Enum;
  }

  #templateArgument(kind: string, given: Spelling | undefined, outer: Bindings, place: string) {
    if (kind === 'int') return this.#number(given ?? fail(place, 'an int argument is missing'), outer, place);
    if (given && outer.has(given.name)) return outer.get(given.name)!;
    const isStruct = given && this.#declarations.get(given.name)?.kind === 'struct';
    return isStruct ? (this.type(given, outer, place) as Struct) : null;
  }

  #struct(declaration: StructDeclaration, spelling: Spelling, outer: Bindings, place: string): Struct {
    const { parameters } = declaration;
    if (spelling.args.length > parameters.length) fail(place, `${spelling.name} has too many arguments`);
    const args = parameters.map(({ kind }, i) =>
      this.#templateArgument(kind, spelling.args[i], outer, place),
    );
    const name = declaration.name + args.map((arg) => (typeof arg === 'number' ? arg : arg?.name)).join('');
    const known = this.types.get(name);
    if (known?.kind === 'struct' && known.declaration === declaration) return known;
    if (known) fail(place, `two types would be called ${name}`);

    const bindings = new Map(parameters.map((parameter, i) => [parameter.name, args[i]!]));
    byName(declaration.fields.map((field) => ({ ...field, name: camelCase(field.name) })));
    const fields = declaration.fields.map((field): Field => ({
      name: field.name,
      type: field.type === 'pointer' ? 'pointer' : this.type(field.type, bindings, field.place),
      length: field.length && this.#number(field.length, bindings, field.place),
      counts: field.counts,
    }));
    for (const { type, length, counts } of fields) {
      const isList = fields.some((each) => each.name === counts && each.length !== undefined);
      if (counts && !(isList && isInteger(type) && length === undefined))
        fail(declaration.place, `"@length ${counts}" goes on an integer, and names an array of ${name}`);
    }
    const struct: Struct = { kind: 'struct', name, declaration, args, fields };
    this.types.set(name, struct);
    return struct;
  }
}

export function resolve(sources: readonly Source[]): Model {
  const resolver = new Resolver(sources);
  for (const declaration of sources.flatMap(({ declarations }) => declarations)) {
    if (declaration.kind === 'enum' || declaration.parameters.length === 0)
      resolver.type({ name: declaration.name, args: [] }, new Map(), declaration.place);
  }
  byName(sources.flatMap(({ kernels }) => kernels).map((each) => ({ ...each, name: camelCase(each.name) })));
  const withKernels = sources.filter(({ kernels }) => kernels.length > 0);
  byName(withKernels.map(({ path }) => ({ name: stemOf(path), place: path })));
  const kernels = withKernels.flatMap((source) =>
    source.kernels.map(({ name, type, place }): Kernel => {
      if (!isCompiled(source.path)) fail(place, '@kernels belongs in the .cc or .cu file that defines them');
      const struct = resolver.type(type, new Map(), place);
      if (typeof struct === 'string' || struct.kind !== 'struct') fail(place, `${type.name} is no struct`);
      return { name, source, struct };
    }),
  );
  return { types: [...resolver.types.values()], kernels };
}
