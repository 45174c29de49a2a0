// Builds and packs the published packages: `npm run pack -- [--out FOLDER] [--release]`.
// It packs this platform's binaries, or with --release every platform's, which must already be in place.
import { existsSync, statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { turbo } from '../lib/build.js';
import * as packages from '../lib/packages.js';
import { ROOT, USER_FOLDER } from '../lib/process.js';
import { demand, provide } from '../lib/system-packages.js';

/** As the manual promises of the largest package, CUDA's. */
const MAX_TARBALL_BYTES = 50e6;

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
  process.env.LOGLIK_CUDA_CARDS ??= process.env.LOGLIK_CUDA_ARCHITECTURES ? '' : 'all';
  turbo('build', { select: packages.SELECT_LIBRARIES, skip: release ? ['cpu', 'cuda'] : [] });
  const chosen = release ? packages.ALL_PACKAGES : packages.HOST_PACKAGES;
  for (const each of chosen) {
    const tarball = packages.pack(each, destination);
    if (release && statSync(tarball).size > MAX_TARBALL_BYTES)
      throw new Error(`Cannot release ${each.name}: it is over ${MAX_TARBALL_BYTES} bytes.`);
    console.log(tarball);
  }
}
