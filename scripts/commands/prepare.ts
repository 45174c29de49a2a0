// Serves `npm install git+<url>`. npm installs only the root package, so this builds the published packages
// into git-dist/, which the root ships and names in its dependencies. npm then links each as `@loglik/<name>`.
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { hasNvidiaDriver, isCudaRequired, turbo } from '../lib/build.js';
import { ALL_PACKAGES, SELECT_LIBRARIES, pack, readManifest, shortName, unpack } from '../lib/packages.js';
import { ROOT } from '../lib/process.js';

/** npm treats a linked folder as under development, and would install what it is built and tested with. */
function trimManifest(folder: string): void {
  const manifest = readManifest(folder);
  const peers = Object.keys(manifest.peerDependencies ?? {});
  const trimmed = {
    ...manifest,
    scripts: undefined,
    devDependencies: undefined,
    // This install brings every package, wanted or not.
    peerDependenciesMeta: Object.fromEntries(peers.map((name) => [name, { optional: true }])),
    os: undefined,
    cpu: undefined,
    libc: undefined,
  };
  writeFileSync(join(folder, 'package.json'), JSON.stringify(trimmed, null, 2));
}

export default function prepare(): void {
  turbo('build', { select: SELECT_LIBRARIES, skip: hasNvidiaDriver() || isCudaRequired() ? [] : ['cuda'] });
  const destination = join(ROOT, 'git-dist');
  // Other platforms' packages hold no binary. They are here so that none of the root's links dangles.
  for (const each of ALL_PACKAGES) {
    const [tarball, folder] = [pack(each, destination), join(destination, shortName(each))];
    unpack(tarball, folder);
    trimManifest(folder);
    rmSync(tarball);
  }
}
