// Writes the public API of each published package to api/. With --check it fails if that would change a file.
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { parseArgs } from 'node:util';
import { turbo } from '../lib/build.js';
import { reportOf } from '../lib/api-report.js';
import { LIBRARIES, SELECT_LIBRARIES, shortName } from '../lib/packages.js';
import { ROOT } from '../lib/process.js';

export default function api(args: string[]): void {
  const { check } = parseArgs({ args, options: { check: { type: 'boolean' } } }).values;
  turbo('build', { select: SELECT_LIBRARIES, skip: ['cpu', 'wasm', 'cuda'], isQuiet: true });
  mkdirSync(join(ROOT, 'api'), { recursive: true });
  const changed: string[] = [];
  for (const library of LIBRARIES) {
    const file = join(ROOT, 'api', `${shortName(library)}.api.md`);
    const report = reportOf(library);
    if (existsSync(file) && readFileSync(file, 'utf8') === report) continue;
    changed.push(relative(ROOT, file));
    if (!check) writeFileSync(file, report);
  }
  if (changed.length === 0) console.log('The public API matches its reports.');
  else if (!check) console.log(`Updated ${changed.join(', ')}.`);
  else {
    const remedy = 'If that is meant, run `npm run api`, review the difference, and add a changeset.';
    throw new Error(`The public API no longer matches ${changed.join(', ')}. ${remedy}`);
  }
}
