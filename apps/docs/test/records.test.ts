import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { BenchmarkRecord } from '@loglik/bench';
import { expect, test } from 'vitest';
import { headlineTable } from '../scripts/headline.js';
import { README, currentReadme } from '../scripts/readme.js';
import { benchmarkRecords } from '../scripts/records.js';
import { supportTables } from '../scripts/support-table.js';
import { SITE } from './pages.js';

test("the README's figures are those of the records", async () => {
  const remedy = 'run `npm run readme --prefix apps/docs`';
  expect(readFileSync(README, 'utf8'), remedy).toBe(await currentReadme());
});

test.for(benchmarkRecords())('the site has a page for the run $name', ({ name, record }) => {
  const html = readFileSync(join(SITE, `benchmarks/runs/${name}.html`), 'utf8');
  for (const { group } of record.rows) expect(html).toContain(group);
  expect(html).toContain(record.date);
});

test('a headline figure is the lower median against the fastest peer, and losses are counted', () => {
  const row = (group: string, peers: object) => ({ group, microseconds: 10, peers });
  const record = {
    backend: 'cuda',
    hardware: { device: 'A | <b>GPU' },
    rows: [
      row('NLL', { torch: 90, jax: 30 }),
      row('NLL', { torchCompile: 50 }),
      row('NLL', {}),
      row('Other', { torch: 9 }),
    ],
  } as BenchmarkRecord;
  expect(headlineTable([{ name: 'cuda', record }]).split('\n')).toEqual(
    expect.arrayContaining([
      '| NLL | 3.0× |',
      '| Focal loss | – |',
      '| Slower on | 1 of 3 |',
      '| Peers | PyTorch, JAX, torch.compile |',
      '| Hardware | A &#124; &#60;b&#62;GPU |',
    ]),
  );
});

test('the support table tells passed, failed, unsupported and inapplicable apart', () => {
  const support = { cholesky: { float32: 'passed', float64: 'unsupported', complex64: 'failed' } } as const;
  const record = { date: '2000-01-01', runs: [{ passed: 3, failed: 1 }], support };
  const page = supportTables([{ name: 'conformance-webgpu', record }]);
  expect(page).toContain('3 passed and 1 failed');
  expect(page).toContain('| `cholesky` |  |  | ✓ | no | **failed** |  |');
});
