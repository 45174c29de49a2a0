import { readFileSync, readdirSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { join } from 'node:path';
import type { BenchmarkRecord, FitRecord } from '@loglik/bench';
import { BACKEND_LABELS } from '../src/benchmarks/figures.js';

const RESULTS = fileURLToPath(new URL('../../../packages/bench/results', import.meta.url));

export type Support = 'passed' | 'failed' | 'unsupported';

/** What `loglik-conformance --json` writes. A run of checks has no `support`. */
export interface ConformanceRecord {
  date: string;
  runs: {
    backend?: string;
    engine?: string;
    device?: string;
    tier?: string;
    passed: number;
    failed: number;
  }[];
  support?: Record<string, Record<string, Support>>;
}

export interface Named<T> {
  /** The file's name, without `.json`. */
  name: string;
  record: T;
}

function readRecords(folder: string): Named<object>[] {
  return readdirSync(folder)
    .filter((file) => file.endsWith('.json'))
    .sort()
    .map((file) => ({
      name: file.slice(0, -'.json'.length),
      record: JSON.parse(readFileSync(join(folder, file), 'utf8')) as object,
    }));
}

const KINDS = ['workloads', 'sweep', 'threads', 'against'];

export function benchmarkRecords(folder = RESULTS): Named<BenchmarkRecord>[] {
  const place = ({ backend, kind }: BenchmarkRecord): number =>
    Object.keys(BACKEND_LABELS).indexOf(backend) * KINDS.length + KINDS.indexOf(kind);
  return readRecords(folder)
    .filter((each): each is Named<BenchmarkRecord> => 'kind' in each.record)
    .sort((a, b) => place(a.record) - place(b.record) || a.name.length - b.name.length);
}

export function fitRecords(folder = RESULTS): Named<FitRecord>[] {
  return readRecords(folder).filter((each): each is Named<FitRecord> => 'fits' in each.record);
}

export function conformanceRecords(folder = RESULTS): Named<ConformanceRecord>[] {
  return readRecords(folder).filter((each): each is Named<ConformanceRecord> => 'runs' in each.record);
}
