import { createHash } from 'node:crypto';
import { mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { availableParallelism, tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { createCpu } from '@loglik/cpu';
import { describe, expect, onTestFinished, test } from 'vitest';
import { cpuQuota } from '../src/device/native/processors.js';
import { PRESENT_ENGINES, variantsOf } from './engines.js';
import { WORKLOADS, labels, values } from './workloads.js';

function digest(result): string {
  const hash = createHash('sha256');
  for (const part of result.readSync ? [result] : Object.values(result)) {
    if (part?.readSync) hash.update(part.readSync());
  }
  return hash.digest('hex');
}

describe.each(PRESENT_ENGINES)('the %s thread pool', (engine) => {
  const baseline = variantsOf(engine).filter(({ name }) => /sse2|neon|wasm/.test(name));

  test.each(Object.keys(WORKLOADS))('%s gives the same bits on any number of threads', async (name) => {
    for (const variant of baseline) {
      const digests = new Set<string>();
      // WebAssembly's helpers are slow to start, and one that is late takes no task.
      for (const threads of engine === 'wasm' ? [1, 3] : [1, 2, 5, 16]) {
        const k = await variant.create(threads);
        expect(k.info.threads).toBe(threads);
        const run = WORKLOADS[name]!(k);
        digests.add(digest(run()));
        if (engine === 'wasm' && threads > 1) await setTimeout(200);
        digests.add(digest(run()));
        k.dispose();
      }
      expect(digests.size, variant.name).toBe(1);
    }
  });

  test.runIf(process.platform === 'linux')(
    'starts no thread for a tiny call, and ends them on dispose',
    async () => {
      const threads = () => readdirSync('/proc/self/task').length;
      const k = await baseline[0]!.create(4);
      // Earlier tests' workers end a little after `dispose`.
      await setTimeout(500);
      const before = threads();
      k.crossEntropyWithGrad(values(k, [32, 10]), labels(k, [32], 10));
      expect(threads()).toBe(before);
      WORKLOADS.focalLoss!(k)();
      expect(threads()).toBe(before + 3);
      k.dispose();
      await expect.poll(threads).toBe(before);
    },
  );

  test('uses no processor time when idle', async () => {
    const k = await baseline[0]!.create(4);
    WORKLOADS.focalLoss!(k)();
    await setTimeout(engine === 'wasm' ? 3000 : 200);
    const start = process.cpuUsage();
    await setTimeout(1000);
    const { user, system } = process.cpuUsage(start);
    // One spinning thread would take most of the second.
    expect(user + system).toBeLessThan(100_000);
    k.dispose();
  });

  test('takes `threads` as an upper bound', async () => {
    const [one, many] = await Promise.all([
      createCpu({ engine, threads: 1 }),
      createCpu({ engine, threads: 1e9 }),
    ]);
    expect(one.info.threads).toBe(1);
    expect(many.info.threads).toBe(Math.min(availableParallelism(), Math.ceil(cpuQuota())));
    one.dispose();
    many.dispose();
  });
});

test.each([
  ['no control groups', {}, Infinity],
  ['no quota', { 'proc/self/cgroup': '0::/\n', 'sys/fs/cgroup/cpu.max': 'max 100000\n' }, Infinity],
  ['a container', { 'proc/self/cgroup': '0::/\n', 'sys/fs/cgroup/cpu.max': '150000 100000\n' }, 1.5],
  [
    'a tighter parent',
    {
      'proc/self/cgroup': '0::/a/b\n',
      'sys/fs/cgroup/a/cpu.max': '200000 100000',
      'sys/fs/cgroup/a/b/cpu.max': '400000 100000',
    },
    2,
  ],
  [
    'version 1',
    {
      'proc/self/cgroup': '5:cpuset:/x\n4:cpu,cpuacct:/docker/x\n',
      'sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us': '300000',
      'sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us': '100000',
    },
    3,
  ],
  [
    'version 1 with no quota',
    {
      'proc/self/cgroup': '4:cpu:/\n',
      'sys/fs/cgroup/cpu/cpu.cfs_quota_us': '-1',
      'sys/fs/cgroup/cpu/cpu.cfs_period_us': '100000',
    },
    Infinity,
  ],
])('reads the CPU quota: %s', (_, files, quota) => {
  const root = mkdtempSync(join(tmpdir(), 'loglik-'));
  onTestFinished(() => rmSync(root, { recursive: true }));
  for (const [file, text] of Object.entries(files)) {
    mkdirSync(dirname(join(root, file)), { recursive: true });
    writeFileSync(join(root, file), text);
  }
  expect(cpuQuota(root)).toBe(quota);
});
