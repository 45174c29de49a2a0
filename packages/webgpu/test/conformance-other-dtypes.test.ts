import { it } from 'vitest';
import { gpu } from './adapter.js';
import { expectToConform, SHARES } from './quick-tier.js';

it.skipIf(!gpu)('conforms on every op, in the other dtypes', { timeout: 900_000 }, () =>
  expectToConform(SHARES.others),
);
