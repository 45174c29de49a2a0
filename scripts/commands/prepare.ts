// Serves `npm install git+<url>`. npm installs only the root package, so this builds the published packages
// into git-dist/, which the root ships and names in its dependencies. npm then links each as `@loglik/<name>`.
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { hasNvidiaDriver, isCudaRequired, turbo } from '../lib/build.js';
import { HOST_PACKAGES, SELECT_LIBRARIES, pack, shortName, unpack } from '../lib/packages.js';
import { ROOT } from '../lib/process.js';

export default function prepare(): void {
  turbo('build', { select: SELECT_LIBRARIES, skip: hasNvidiaDriver() || isCudaRequired() ? [] : ['cuda'] });
  const destination = join(ROOT, 'git-dist');
  for (const each of HOST_PACKAGES) {
    const tarball = pack(each, destination);
    unpack(tarball, join(destination, shortName(each)));
    rmSync(tarball);
  }
}
