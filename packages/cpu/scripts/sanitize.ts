// Runs the native variants under a sanitizer, on Linux with g++: `sanitize.ts address|thread [avx512|avx2|baseline]`.
// It needs a full build, and works on a copy of the package in build/.
import './generate.js';
import { execFileSync } from 'node:child_process';
import { cpSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { buildProject } from '../../../scripts/lib/cmake.js';
import { PACKAGE, nativeEngine } from './engines.js';

interface Sanitizer {
  flags: string[];
  runtime: string;
  env: Record<string, string>;
  /** A pattern for what follows the instruction set in the variants' names. */
  variants: string;
}

const SANITIZERS: Record<string, Sanitizer> = {
  address: {
    flags: [
      '-fsanitize=address,undefined,float-cast-overflow',
      '-fno-sanitize-recover=all',
      '-fno-sanitize-address-use-after-scope',
    ],
    runtime: 'libasan.so',
    // Node itself leaks at exit.
    env: { ASAN_OPTIONS: 'detect_leaks=0:allocator_may_return_null=1', UBSAN_OPTIONS: 'print_stacktrace=1' },
    variants: '',
  },
  thread: {
    flags: ['-fsanitize=thread'],
    runtime: 'libtsan.so',
    // Node's own atomics are not instrumented, so its threads would seem to race.
    env: { TSAN_OPTIONS: 'halt_on_error=1:ignore_noninstrumented_modules=1' },
    variants: ': (?!default)',
  },
};

const [name = '', instructionSet = 'baseline'] = process.argv.slice(2);
const sanitizer = SANITIZERS[name];
if (!sanitizer) throw new Error(`Name a sanitizer: ${Object.keys(SANITIZERS).join(' or ')}.`);

const folder = join(PACKAGE, 'build', `sanitize-${name}`, 'run');
const scope = join(folder, 'node_modules', '@loglik');
const flags = ['-Og', '-g1', ...sanitizer.flags].join(' ');
const binaries = join(scope, `cpu-linux-${process.arch}`);
buildProject({
  ...nativeEngine('g++', [instructionSet], flags),
  name: `sanitize-${name}`,
  destination: binaries,
});
writeFileSync(join(binaries, 'package.json'), '{ "main": "loglik-cpu.node" }');

rmSync(join(scope, 'cpu'), { recursive: true, force: true });
for (const file of ['dist', 'package.json'])
  cpSync(join(PACKAGE, file), join(scope, 'cpu', file), { recursive: true });
const variants = `^native ${instructionSet === 'baseline' ? '(sse2|neon)' : instructionSet}${sanitizer.variants}`;
const subject = join(folder, 'subject.mjs');
writeFileSync(join(folder, 'package.json'), '{}');
writeFileSync(
  subject,
  `import { variants as all } from '@loglik/cpu/variants';
export { createCpu } from '@loglik/cpu';
export const variants = all.filter(({ name }) => /${variants}/.test(name));
if (variants.length === 0) throw new Error('No variant is named like ${variants}.');`,
);

const runtime = execFileSync('g++', [`-print-file-name=${sanitizer.runtime}`], { encoding: 'utf8' }).trim();
const command = join(PACKAGE, 'node_modules', '@loglik', 'conformance', 'dist', 'cli.js');
// The second run borrows the caller's arrays, which end exactly where their data does.
for (const mode of [[], ['--robustness', '--filter', 'same bits']]) {
  execFileSync(
    process.execPath,
    [command, subject, '--variants', '--tier', 'quick', '--threads', '1', ...mode],
    {
      stdio: 'inherit',
      env: { ...process.env, ...sanitizer.env, LD_PRELOAD: runtime },
    },
  );
}
