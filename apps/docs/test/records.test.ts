import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { BenchmarkRecord } from '@loglik/bench';
import { expect, test } from 'vitest';
import { headlineTable } from '../scripts/headline.js';
import { memoryTable } from '../scripts/memory-table.js';
import { README, currentReadme } from '../scripts/readme.js';
import { benchmarkRecords } from '../scripts/records.js';
import { SITE } from './pages.js';

test("the README's figures are those of the records", async () => {
  const remedy = 'run `npm run readme --prefix apps/docs`';
  expect(readFileSync(README, 'utf8'), remedy).toBe(await currentReadme());
});

test.for(benchmarkRecords())('the site has a page for the run $name', ({ name, record }) => {
  const html = readFileSync(join(SITE, `benchmarks/runs/${name}.html`), 'utf8');
  for (const { group } of record.rows) expect(html).toContain(group);
  expect(html).toContain(record.date);
  expect(html).toContain(record.commit);
});

test('a headline figure is the median and range against the fastest peer, and losses are counted', () => {
  const row = (group: string, peers: object) => ({ group, microseconds: 10, peers });
  const record = {
    backend: 'cuda',
    commit: 'abc1234',
    hardware: { device: 'A | <b>GPU' },
    cutShort: ['jax'],
    headlineGroups: ['NLL', 'Focal loss'],
    rows: [
      row('NLL', { torch: 90, jax: 30 }),
      row('NLL', { torchCompile: 50 }),
      row('NLL', { torchCompile: 8 }),
      row('NLL', { torch: 200 }),
      row('NLL', {}),
      row('Other', { torch: 9 }),
    ],
  } as BenchmarkRecord;
  expect(
    headlineTable([{ name: 'cuda', record }])
      .trim()
      .split('\n')
      .slice(4),
  ).toEqual([
    '| NLL | **4.0×** (0.80–20) |',
    '| Focal loss | – |',
    '| Slower on | 2 of 5 |',
    '| Peers | PyTorch, JAX (on some workloads), torch.compile |',
    '| Hardware | A &#124; &#60;b&#62;GPU |',
    '| Commit | abc1234 |',
  ]);
});

test("peak memory is shown in MiB, where a peer's was measured too", () => {
  const row = (rows: number, peakBytes?: object) => ({ shape: [rows, 2, 3], dtype: 'float32', peakBytes });
  const record = {
    backend: 'cuda',
    rows: [
      row(1, { loglik: 2 ** 19, torch: 2 ** 33 }),
      row(2, { loglik: 2 ** 20, torchCompile: 3 * 2 ** 20 }),
      row(3, { loglik: 2 ** 20 }),
      row(4),
    ],
  } as BenchmarkRecord;
  const [head, , ...rows] = memoryTable([{ name: 'cuda', record }])
    .trim()
    .split('\n');
  expect([head, ...rows]).toEqual([
    '| Backend | Shape | loglik | PyTorch | torch.compile |',
    '| CUDA | 1 × 2 × 3, float32 | 0.5 | 8,190 | – |',
    '| CUDA | 2 × 2 × 3, float32 | 1 | – | 3 |',
  ]);
});
