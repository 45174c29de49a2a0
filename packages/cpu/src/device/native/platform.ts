import { readFileSync } from 'node:fs';

function runsOnMusl(): boolean {
  try {
    return /\/ld-musl-|-musl\/libc\.so/.test(readFileSync('/proc/self/maps', 'latin1'));
  } catch {
    return false;
  }
}

/** As the packages of binaries are named. */
export function hostPlatform(): string {
  return `${process.platform}-${process.arch}${runsOnMusl() ? '-musl' : ''}`;
}
