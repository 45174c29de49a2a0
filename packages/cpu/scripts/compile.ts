import { execFile, spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { mkdirSync, readFileSync, readdirSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';

export const ROOT = fileURLToPath(new URL('..', import.meta.url));

/** One source file, compiled one way. */
export interface Unit {
  source: string;
  /** Tells apart the objects of one source. */
  flavour: string;
  flags: readonly string[];
}

export interface Target {
  /** Its objects live in `build/<name>`. */
  name: string;
  compiler: string;
  units: readonly Unit[];
  linkFlags: readonly string[];
  output: string;
}

export function works(command: string, args: readonly string[] = ['--version']): boolean {
  return spawnSync(command, args, { cwd: ROOT, stdio: 'ignore' }).status === 0;
}

export function kernelSources(): string[] {
  return readdirSync(join(ROOT, 'kernels'), { recursive: true, encoding: 'utf8' })
    .filter((file) => file.endsWith('.cc'))
    .map((file) => join('kernels', file))
    .sort();
}

const modified = (file: string): number => statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? Infinity;

function readIfPresent(file: string): string {
  return modified(file) === Infinity ? '' : readFileSync(file, 'utf8');
}

/** The files that the compiler read for an object, from the Makefile rule that it wrote. */
function inputsOf(object: string): string[] {
  const words = readIfPresent(`${object}.d`).match(/(?:\\ |[^\s\\])+/g) ?? [];
  return words.slice(1).map((word) => word.replaceAll('\\ ', ' '));
}

/** Runs the compiler unless `output` came from the same command and the same inputs. */
async function make(
  output: string,
  stamp: string,
  compiler: string,
  args: string[],
  inputs: () => string[],
): Promise<void> {
  const fingerprint = (): string => {
    const hash = createHash('sha256').update(JSON.stringify([compiler, args]));
    for (const input of inputs())
      hash.update(String(modified(input.startsWith('/') ? input : join(ROOT, input))));
    return hash.digest('hex');
  };
  if (modified(output) !== Infinity && readIfPresent(stamp) === fingerprint()) return;
  mkdirSync(dirname(output), { recursive: true });
  mkdirSync(dirname(stamp), { recursive: true });
  rmSync(stamp, { force: true });
  // A process that has the old addon loaded would crash if the file changed under it.
  const draft = `${output}.${process.pid}.tmp`;
  const { stderr } = await promisify(execFile)(compiler, [...args, '-o', draft], {
    cwd: ROOT,
    maxBuffer: 1 << 26,
  });
  process.stderr.write(stderr);
  renameSync(draft, output);
  writeFileSync(stamp, fingerprint());
}

/** Compiles what has changed, on every core, and links. */
export async function build({ name, compiler, units, linkFlags, output }: Target): Promise<void> {
  const folder = join(ROOT, 'build', name);
  const objectOf = (unit: Unit): string => join(folder, unit.flavour, `${unit.source}.o`);
  const queue = [...units];
  const drain = async (): Promise<void> => {
    for (let unit = queue.shift(); unit; unit = queue.shift()) {
      const object = objectOf(unit);
      const args = [...unit.flags, '-c', unit.source, '-MMD', '-MT', 'object', '-MF', `${object}.d`];
      await make(object, `${object}.stamp`, compiler, args, () => inputsOf(object));
    }
  };
  await Promise.all(Array.from({ length: availableParallelism() }, drain));
  const objects = units.map(objectOf);
  await make(output, join(folder, 'link.stamp'), compiler, [...objects, ...linkFlags], () => objects);
}
