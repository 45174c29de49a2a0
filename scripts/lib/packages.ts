import { existsSync, mkdirSync, readFileSync, readdirSync, rmSync } from 'node:fs';
import { basename, join } from 'node:path';
import { hostPlatform } from '../../packages/cpu/src/device/native/platform.js';
import { ROOT, capture } from './process.js';

export interface Manifest {
  name: string;
  version: string;
  private?: boolean;
  main: string;
  os?: string[];
  cpu?: string[];
  dependencies?: Record<string, string>;
  peerDependencies?: Record<string, string>;
}

export interface Package extends Manifest {
  folder: string;
}

/** The newest glibc that a released binary may need. */
export const GLIBC_MINOR = 34;

export const readManifest = (folder: string): Manifest =>
  JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8')) as Manifest;

function packagesIn(parent: string): Package[] {
  return (existsSync(parent) ? readdirSync(parent) : [])
    .map((name) => join(parent, name))
    .filter((folder) => existsSync(join(folder, 'package.json')))
    .map((folder) => ({ ...readManifest(folder), folder }))
    .filter((each) => !each.private);
}

/** The published packages that users import. */
export const LIBRARIES = packagesIn(join(ROOT, 'packages'));

/** The published packages that hold one platform's binaries. */
export const PLATFORM_PACKAGES = LIBRARIES.flatMap(({ folder }) => packagesIn(join(folder, 'npm')));

export const ALL_PACKAGES = [...PLATFORM_PACKAGES, ...LIBRARIES];

/** npm refuses to install the others by name. */
export const HOST_PACKAGES = [
  ...PLATFORM_PACKAGES.filter(({ folder }) => basename(folder) === hostPlatform()),
  ...LIBRARIES,
];

export const SELECT_LIBRARIES = LIBRARIES.map(({ name }) => `--filter=${name}`);

export const shortName = ({ name }: Manifest): string => name.replace('@loglik/', '');

export const binaryOf = ({ folder, main }: Package): string => join(folder, main);

/** 34 for a binary that needs glibc 2.34, read from the names of its symbol versions. 0 off Linux. */
export function glibcMinorOf(binary: string): number {
  const versions = readFileSync(binary, 'latin1').matchAll(/\0GLIBC_2\.(\d+)/g);
  return Math.max(0, ...[...versions].map(([, minor]) => Number(minor)));
}

/** Packs a built package as it would be published, with the root's licence, and gives the tarball's path. */
export function pack(each: Package, destination: string): string {
  const tarball = join(destination, `loglik-${shortName(each)}-${each.version}.tgz`);
  mkdirSync(destination, { recursive: true });
  capture([join(ROOT, 'node_modules/.bin/pnpm'), 'pack', '--out', tarball], { cwd: each.folder });
  return tarball;
}

export function unpack(tarball: string, folder: string): void {
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder, { recursive: true });
  capture(['tar', '-xzf', tarball, '-C', folder, '--strip-components=1']);
}
