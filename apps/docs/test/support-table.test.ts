import { METHOD_DTYPES } from '@loglik/conformance';
import { expect, test } from 'vitest';
import { supportTables } from '../scripts/support-table.js';

const support = { cholesky: { float32: 'passed', float64: 'unsupported', complex64: 'failed' } } as const;
const record = { date: '2000-01-01', runs: [{ passed: 3, failed: 1 }], support };
const page = supportTables([{ name: 'conformance-webgpu', record }]);

test('the support table tells passed, failed, unsupported, inapplicable and unrecorded apart', () => {
  expect(page).toContain('3 passed and 1 failed');
  expect(page).toContain('| `cholesky` |  |  | ✓ | no | **failed** | not run |');
});

test('it has a row for every method, whatever the record has', () => {
  expect([...page.matchAll(/^\| `(\w+)`/gm)].map(([, method]) => method)).toEqual(Object.keys(METHOD_DTYPES));
});
