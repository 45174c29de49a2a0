// The C++ side: what is compiled in place of each source file, so that the compiler checks the TypeScript's view.
import { extentOf, layoutOf, type Word } from './layout.js';
import type { Enum, Kernel, Struct } from './model.js';

/** `opaque` names each class that does not shape the struct. */
function spell({ declaration, args }: Struct, opaque: () => string = () => 'float'): string {
  const spelt = args.map((arg) =>
    arg === null ? opaque() : typeof arg === 'number' ? arg : spell(arg, opaque),
  );
  return args.length > 0 ? `${declaration.name}<${spelt.join(', ')}>` : declaration.name;
}

function byWord(value: (word: Word) => number): string {
  return value(4) === value(8) ? `${value(8)}` : `(sizeof(void*) == 8 ? ${value(8)} : ${value(4)})`;
}

function assertLayout(type: Struct | Enum): string[] {
  const assert = (actual: string, expected: string | number): string =>
    `static_assert(${actual} == ${expected}, "TypeScript would write ${type.name} otherwise");`;
  if (type.kind === 'enum')
    return [...type.codes].map(([member, code]) => assert(`int(${type.name}::${member})`, code));
  const alias = `Checked${type.name}`;
  const size = byWord((word) => layoutOf(type, word).bytes);
  return [
    `using ${alias} = ${spell(type)};`,
    assert(`sizeof(${alias})`, size),
    ...type.fields.flatMap(({ name, type: item, length = 1 }, i) => {
      const offset = byWord((word) => layoutOf(type, word).offsets[i]!);
      const bytes = byWord((word) => length * extentOf(item, word).bytes);
      return [assert(`offsetof(${alias}, ${name})`, offset), assert(`sizeof(${alias}::${name})`, bytes)];
    }),
  ];
}

export interface Unit {
  /** The source file, as the wrapper includes it. */
  readonly include: string;
  readonly types: readonly (Struct | Enum)[];
  readonly kernels: readonly Kernel[];
}

export function wrapCpu({ include, types, kernels }: Unit): string[] {
  return [
    '#include <stddef.h>',
    `#include "${include}"`,
    'namespace loglik::LOGLIK_ISA {',
    ...types.flatMap(assertLayout),
    ...kernels.map(({ name, struct }) => `KERNEL_ENTRY(${name}, Checked${struct.name})`),
    '}',
  ];
}

export function listKernels(kernels: readonly Kernel[]): string[] {
  const entries = kernels.map(
    ({ name, struct }) => `X(${name}, ${byWord((w) => layoutOf(struct, w).bytes)})`,
  );
  return ['#pragma once', ['#define FOR_KERNELS(X)', ...entries].join(' \\\n  ')];
}

const CUDA_PRELUDE = `#include <stddef.h>
namespace kernel_arguments {
// A symbol is its kernel's name, perhaps a size, and an underscore before the rest.
constexpr bool isNamed(const char* symbol, const char* name) {
  while (*name)
    if (*symbol++ != *name++) return false;
  while (*symbol >= '0' && *symbol <= '9') symbol++;
  return *symbol == '_';
}
template <int Place> struct Listed {};
template <int Place, class Arguments> struct Takes { static constexpr bool value = false; };
}
char (&isKernelDefined(...))[2];
#define CHECK_KERNEL(name, ...) \\
  static_assert(kernel_arguments::placeOf(#name) >= 0, #name " is in no @kernels line"); \\
  static_assert(kernel_arguments::Takes<kernel_arguments::placeOf(#name), __VA_ARGS__>::value, \\
                #name " takes another struct than its @kernels line says"); \\
  char isKernelDefined(kernel_arguments::Listed<kernel_arguments::placeOf(#name)>);`;

function declareAhead({ declaration: { name, parameters }, args }: Struct): string[] {
  const template =
    parameters.length > 0 ? `template <${parameters.map(({ kind }) => kind).join(', ')}> ` : '';
  const inner = args.flatMap((arg) => (arg && typeof arg === 'object' ? declareAhead(arg) : []));
  return [...inner, `${template}struct ${name};`];
}

function tie({ struct }: Kernel, place: number): string {
  const classes: string[] = [];
  const type = spell(struct, () => `T${classes.push(`class T${classes.length}`) - 1}`);
  return `template <${classes.join(', ')}> struct Takes<${place}, ::${type}> { static constexpr bool value = true; };`;
}

export function wrapCuda({ include, types, kernels }: Unit): string[] {
  return [
    CUDA_PRELUDE,
    ...new Set(kernels.flatMap(({ struct }) => declareAhead(struct))),
    'namespace kernel_arguments {',
    'constexpr int placeOf(const char* symbol) {',
    ...kernels.map(({ name }, place) => `  if (isNamed(symbol, "${name}")) return ${place};`),
    '  return -1;',
    '}',
    ...kernels.map(tie),
    '}',
    `#include "${include}"`,
    ...types.flatMap(assertLayout),
    ...kernels.map(
      ({ name }, place) =>
        `static_assert(sizeof(isKernelDefined(kernel_arguments::Listed<${place}>{})) == 1, "@kernels lists ${name}, but no such kernel is defined");`,
    ),
  ];
}
