import { readFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { posix } from 'node:path';

function readWords(file: string, separator: RegExp | string = ' '): string[] {
  try {
    return readFileSync(file, 'utf8').trim().split(separator);
  } catch {
    return [];
  }
}

/** A control group's own quota in processors, under version 2 or 1. NaN or negative if it has none. */
function quotaOf(folder: string): number {
  const [quota, period] = ['cpu.max', 'cpu.cfs_quota_us', 'cpu.cfs_period_us'].flatMap((file) =>
    readWords(`${folder}/${file}`),
  );
  return Number(quota) / Number(period);
}

/** The tightest CPU quota on this process, in processors. A group is also bound by those above it. */
export function cpuQuota(root = ''): number {
  let least = Infinity;
  for (const line of readWords(`${root}/proc/self/cgroup`, '\n')) {
    const [, controllers, path] = /^\d+:([^:]*):(\/.*)$/.exec(line) ?? [];
    if (path === undefined || (controllers && !controllers.split(',').includes('cpu'))) continue;
    // A container can have its own group mounted as the root, where the longer paths do not exist.
    for (let group = posix.normalize(path); ; group = posix.dirname(group)) {
      const quota = quotaOf(`${root}/sys/fs/cgroup/${controllers}${group}`);
      if (quota > 0) least = Math.min(least, quota);
      if (group === '/') break;
    }
  }
  return least;
}

/** The processors that this process may use, by its affinity and its quota. */
export function usableProcessors(): number {
  return Math.min(availableParallelism(), Math.ceil(cpuQuota()));
}
