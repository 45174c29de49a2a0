import { readFileSync, readdirSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import type { BenchmarkRecord } from '../src/record.js';
import { nameOf } from '../src/workload.js';

const folder = new URL('../results/', import.meta.url);
const files = readdirSync(folder)
  .filter((file) => file.endsWith('.json'))
  .map((file) => ({
    file,
    record: JSON.parse(readFileSync(new URL(file, folder), 'utf8')) as BenchmarkRecord,
  }));
const records = files.filter(({ record }) => 'kind' in record || 'fits' in record);

it('has a recorded run', () => expect(records).not.toEqual([]));

describe.for(records)(
  '$file',
  ({ file, record: { command, backend, commit, hardware, versions, notes, rows = [] } }) => {
    it('names its commit and its setting', () => {
      expect(commit).toMatch(/^[\da-f]{7,40}$/);
      expect(command).toContain(`--backend ${backend}`);
      expect([hardware.device, versions.node]).toEqual([expect.any(String), expect.any(String)]);
    });

    it('has no failure of loglik, and no peer that is missing', () => {
      expect(notes.filter((note) => /^loglik failed|^\S+ (was skipped|stopped at)/.test(note))).toEqual([]);
      expect(rows.filter((row) => !(row.microseconds > 0)).map(nameOf)).toEqual([]);
    });

    if (file === `${backend}.json`) {
      it('does not pick its workloads, since it gives a headline', () =>
        expect(command).not.toMatch(/--(filter|workload) /));
    }
  },
);
