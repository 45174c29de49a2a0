// Runs the native variants under a sanitizer, on Linux with g++: `sanitize.ts address|thread`.
// It needs a full build, and works on a copy of the package in build/.
import { execFileSync } from 'node:child_process';
import { cpSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT, build } from './compile.js';
import { nativeTarget } from './targets.js';

interface Sanitizer {
  flags: string[];
  runtime: string;
  env: Record<string, string>;
  /** The builds of the kernels to instrument. The last stands in for the others. */
  flavours: string[];
  /** A pattern for the variants' names. */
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
    flavours: ['avx2', 'baseline'],
    variants: '^native (avx2|sse2|neon)',
  },
  thread: {
    flags: ['-fsanitize=thread'],
    runtime: 'libtsan.so',
    // Node's own atomics are not instrumented, so its threads would seem to race.
    env: { TSAN_OPTIONS: 'halt_on_error=1:ignore_noninstrumented_modules=1' },
    flavours: ['baseline'],
    variants: '^native (sse2|neon): (?!default)',
  },
};

const name = process.argv[2] ?? '';
const sanitizer = SANITIZERS[name];
if (!sanitizer) throw new Error(`Name a sanitizer: ${Object.keys(SANITIZERS).join(' or ')}.`);

const folder = join(ROOT, 'build', `sanitize-${name}`);
const scope = join(folder, 'node_modules', '@loglik');
const standIns = ['avx512', 'avx2'].filter((flavour) => !sanitizer.flavours.includes(flavour));
const target = nativeTarget(process.arch, 'g++', [
  '-Og',
  '-g1',
  ...sanitizer.flags,
  ...standIns.map((flavour) => `-D${flavour}=baseline`),
]);
await build({
  ...target,
  name: `sanitize-${name}`,
  units: target.units.filter((unit) => !standIns.includes(unit.flavour)),
  // The sanitizer has to see the C++ library's threads and allocations.
  linkFlags: target.linkFlags.filter((flag) => flag !== '-static-libstdc++'),
  output: join(scope, `cpu-linux-${process.arch}`, 'index.node'),
});

rmSync(join(scope, 'cpu'), { recursive: true, force: true });
for (const file of ['dist', 'package.json'])
  cpSync(join(ROOT, file), join(scope, 'cpu', file), { recursive: true });
const subject = join(folder, 'subject.mjs');
writeFileSync(join(folder, 'package.json'), '{}');
writeFileSync(
  subject,
  `import { variants as all } from '@loglik/cpu/variants';
export { createCpu } from '@loglik/cpu';
export const variants = all.filter(({ name }) => /${sanitizer.variants}/.test(name));`,
);

const runtime = execFileSync('g++', [`-print-file-name=${sanitizer.runtime}`], { encoding: 'utf8' }).trim();
const command = join(ROOT, 'node_modules', '@loglik', 'conformance', 'dist', 'cli.js');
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
