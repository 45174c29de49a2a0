import { readFileSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const ROOT = fileURLToPath(new URL('../../..', import.meta.url));
export const SITE = join(ROOT, 'apps/docs/.vitepress/dist');

export const filesIn = (folder: string, extension: string) =>
  readdirSync(folder, { recursive: true, encoding: 'utf8' }).filter((file) => file.endsWith(extension));

const written = filesIn(join(ROOT, 'apps/docs/pages'), '.md').filter(
  (file) => !/^(reference.api|benchmarks.runs)\b/.test(file),
);

/** The README, and the pages that are not generated. */
export const PAGES = ['README.md', ...written.map((file) => join('apps/docs/pages', file))].map((path) => ({
  path,
  text: readFileSync(join(ROOT, path), 'utf8'),
}));
