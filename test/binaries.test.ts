import { existsSync } from 'node:fs';
import { expect, test } from 'vitest';
import { GLIBC_MINOR, HOST_PACKAGES, binaryOf, glibcMinorOf } from '../scripts/lib/packages.js';

const { header } = process.report.getReport() as { header: { glibcVersionRuntime?: string } };
// Releases are built on glibc 2.36 or before. The headers of a later one can ask for later symbols.
const isLikeRelease = Number(header.glibcVersionRuntime?.split('.')[1]) <= 36;

test.for(HOST_PACKAGES.filter(({ os }) => os?.includes('linux')))(
  `$name needs no glibc after 2.${GLIBC_MINOR}`,
  (platform, { skip }) => {
    skip(!isLikeRelease || !existsSync(binaryOf(platform)), 'it was not built as a release would be');
    expect(glibcMinorOf(binaryOf(platform))).toSatisfy((minor: number) => minor > 0 && minor <= GLIBC_MINOR);
  },
);
