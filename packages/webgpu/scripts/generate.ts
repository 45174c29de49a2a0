// Writes src/generated/shaders.ts: each shader's text, and the type and the writer of its arguments.
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { generateShaders } from './shaders/index.js';

const root = fileURLToPath(new URL('..', import.meta.url));
const paths = readdirSync(join(root, 'kernels'), { recursive: true, encoding: 'utf8' })
  .filter((path) => path.endsWith('.wgsl'))
  .map((path) => join('kernels', path))
  .sort();
const code = generateShaders(new Map(paths.map((path) => [path, readFileSync(join(root, path), 'utf8')])));
mkdirSync(join(root, 'src/generated'), { recursive: true });
writeFileSync(join(root, 'src/generated/shaders.ts'), code);
