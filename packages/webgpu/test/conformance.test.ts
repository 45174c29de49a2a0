import { it } from 'vitest';
import { gpu } from './adapter.js';
import { expectToConform, SHARES } from './quick-tier.js';

it.skipIf(!gpu)('conforms on every op, in float32', { timeout: 900_000 }, () =>
  expectToConform(SHARES.float32),
);
