// Formats every source file. With --check it changes nothing, and fails if it would have.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { ROOT, capture, run } from '../lib/process.js';
import { CLANG_FORMAT, demand } from '../lib/system-packages.js';

export default function format(args: string[]): void {
  const { check } = parseArgs({ args, options: { check: { type: 'boolean' } } }).values;
  demand('format');
  const patterns = ['*.cc', '*.h', '*.cu', '*.cuh'];
  const sources = capture([
    'git',
    'ls-files',
    '-z',
    '--cached',
    '--others',
    '--exclude-standard',
    ...patterns,
  ])
    .split('\0')
    .filter((file) => file && existsSync(join(ROOT, file)));
  try {
    run(['prettier', check ? '--check' : '--write', '--log-level=warn', '.']);
  } finally {
    run([CLANG_FORMAT, ...(check ? ['--dry-run', '--Werror', '--ferror-limit=1'] : ['-i']), ...sources]);
  }
}
