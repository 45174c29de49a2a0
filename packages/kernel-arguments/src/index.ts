import { existsSync, mkdirSync, readFileSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { isCompiled, resolve, type Enum, type Field, type Model, type Struct } from './model.js';
import { parse, type Source } from './parse.js';
import { TARGETS, type Target } from './targets.js';
import { emitTypeScript } from './typescript.js';

const NOTICE = '// Generated from the marked structs under kernels/. Edit those.\n';

const sourcesIn = (folder: string): string[] =>
  readdirSync(folder, { recursive: true, encoding: 'utf8' })
    .filter((path) => /\.(h|cc|cuh|cu)$/.test(path))
    .sort();

/** An untouched file is not compiled again. */
function writeIfChanged(file: string, text: string): void {
  if (existsSync(file) && readFileSync(file, 'utf8') === text) return;
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, text);
}

function withIncludes(source: Source, sources: readonly Source[]): Source[] {
  const reached = new Set([source]);
  for (const { path, includes } of reached) {
    for (const name of includes) {
      const header =
        sources.find((each) => each.path === join(dirname(path), name)) ??
        sources.find((each) => each.path === name);
      if (header) reached.add(header);
    }
  }
  return [...reached];
}

/** What a file's kernels take, and the plain types that it can see, with all that they hold. */
function typesOf(source: Source, sources: readonly Source[], { types, kernels }: Model): (Struct | Enum)[] {
  const visible = withIncludes(source, sources).flatMap(({ declarations }) => declarations);
  const reached = new Set<Field['type']>([
    ...kernels.filter((kernel) => kernel.source === source).map(({ struct }) => struct),
    ...types.filter(
      (type) =>
        (type.kind === 'enum' || type.args.length === 0) && visible.some(({ name }) => name === type.name),
    ),
  ]);
  for (const type of reached)
    if (typeof type === 'object' && type.kind === 'struct')
      type.fields.forEach((field) => reached.add(field.type));
  // In an order that no other file can change.
  return types.filter((type) => reached.has(type)).sort((a, b) => (a.name < b.name ? -1 : 1));
}

/**
 * Reads a package's `kernels/`. Writes `src/generated/arguments.ts`, and under `build/generated/` the file that is
 * compiled in place of each source file.
 */
export function generateArguments(packageFolder: string, backend: keyof typeof TARGETS): void {
  const target: Target = TARGETS[backend];
  const [kernelFolder, outFolder] = [join(packageFolder, 'kernels'), join(packageFolder, 'build/generated')];
  const sources = sourcesIn(kernelFolder).map((path) =>
    parse(readFileSync(join(kernelFolder, path), 'utf8'), path),
  );
  const model = resolve(sources);
  writeIfChanged(join(packageFolder, 'src/generated/arguments.ts'), NOTICE + emitTypeScript(model, target));

  const files = new Map(Object.entries(target.headers).map(([path, emit]) => [path, emit(model.kernels)]));
  for (const source of sources.filter(({ path }) => isCompiled(path))) {
    const include = relative(dirname(join(outFolder, source.path)), join(kernelFolder, source.path));
    const kernels = model.kernels.filter((kernel) => kernel.source === source);
    files.set(source.path, target.wrap({ include, types: typesOf(source, sources, model), kernels }));
  }
  for (const [path, lines] of files) writeIfChanged(join(outFolder, path), `${NOTICE}${lines.join('\n')}\n`);
  for (const path of sourcesIn(outFolder)) if (!files.has(path)) rmSync(join(outFolder, path));
}
