// Formats every source file. With --check it changes nothing, and fails if it would have.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { ROOT, capture, run } from '../lib/process.js';
import { CLANG_FORMAT, demand } from '../lib/system-packages.js';

export default function format(args: string[]): void {
  const { check } = parseArgs({ args, options: { check: { type: 'boolean' } } }).values;
  demand('format');
  // Prettier by itself reads only the root's .gitignore.
  const files = capture(['git', 'ls-files', '-z', '--cached', '--others', '--exclude-standard'])
    .split('\0')
    .filter((file) => file && existsSync(join(ROOT, file)));
  const kernels = files.filter((file) => /\.(cc|h|cu|cuh)$/.test(file));
  try {
    run(['prettier', check ? '--check' : '--write', '--ignore-unknown', '--log-level=warn', ...files]);
  } finally {
    run([CLANG_FORMAT, ...(check ? ['--dry-run', '--Werror', '--ferror-limit=1'] : ['-i']), ...kernels]);
  }
}
