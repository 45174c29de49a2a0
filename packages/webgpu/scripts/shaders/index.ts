import { checkShader } from './check.js';
import { parseFiles, PRELUDE } from './parse.js';
import { printModule } from './typescript.js';

/** The TypeScript for WGSL files, which are given by path. It throws at the first mistake in any of them. */
export function generateShaders(texts: ReadonlyMap<string, string>): string {
  const files = parseFiles(texts);
  const included = new Set([PRELUDE]);
  for (const { lines } of files.values()) {
    for (const line of lines) if (line.kind === 'include') included.add(line.file);
  }
  const shaders = [...files.values()].filter(({ name }) => !included.has(name));
  for (const shader of shaders) checkShader(files, shader);
  return printModule(files, shaders);
}
