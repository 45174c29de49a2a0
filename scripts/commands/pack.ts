// Builds and packs the published packages: `npm run pack -- [--out FOLDER] [--release]`.
// It packs this platform's binaries, or with --release every platform's, which must already be in place.
import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { turbo } from '../lib/build.js';
import * as packages from '../lib/packages.js';
import { ROOT, USER_FOLDER } from '../lib/process.js';
import { demand, provide } from '../lib/system-packages.js';

function checkReleasable(platform: packages.Package): void {
  const binary = packages.binaryOf(platform);
  if (!existsSync(binary)) throw new Error(`Cannot release ${platform.name}: ${binary} is missing.`);
  const minor = packages.glibcMinorOf(binary);
  if (minor > packages.GLIBC_MINOR) {
    throw new Error(
      `Cannot release ${platform.name}: it needs glibc 2.${minor}, above 2.${packages.GLIBC_MINOR}.`,
    );
  }
}

export default function pack(args: string[]): void {
  const options = { out: { type: 'string' }, release: { type: 'boolean' } } as const;
  const { out, release } = parseArgs({ args, options }).values;
  const destination = out ? resolve(USER_FOLDER, out) : join(ROOT, 'tarballs');
  if (release) {
    packages.PLATFORM_PACKAGES.forEach(checkReleasable);
    demand('wasm');
  } else {
    for (const line of provide('cpu', 'wasm')) console.error(line);
  }
  turbo('build', { select: packages.SELECT_LIBRARIES, skip: release ? ['cpu', 'cuda'] : [] });
  const chosen = release ? packages.ALL_PACKAGES : packages.HOST_PACKAGES;
  for (const each of chosen) console.log(packages.pack(each, destination));
}
