import type { Ceilings } from './ceilings.js';
import type { Timing } from './timing.js';
import type { BackendName, Workload } from './workload.js';

/** Times are in microseconds. */
export interface Row extends Workload, Timing {
  /** `null` for a small call, and when a rate that it needs was not measured. */
  floor: number | null;
  /** Each peer's time in its fastest form. A peer that cannot run the workload, or disagrees, is absent. */
  peers: Record<string, number>;
  /** The most memory that one call holds beyond its operands: loglik's, and that of PyTorch's forms in `peers`. */
  peakBytes?: Record<string, number>;
  /** In a sweep: how many times slower than a neighbour it is, if that is over 1.5. */
  cliff?: number;
  /** In a run on thread scaling. */
  threads?: number;
}

export interface BenchmarkRecord {
  kind: 'workloads' | 'sweep' | 'threads' | 'against';
  backend: BackendName;
  date: string;
  /** What was timed. It ends in `-dirty` if the packages had changes that were not committed. */
  commit: string;
  /** The arguments that repeat the run. */
  command: string;
  hardware: { device: string; engine: string; processor: string; cores: number; system: string };
  versions: Record<string, string>;
  ceilings: Ceilings;
  /** The groups whose shapes are varied enough to be summed up in one figure. */
  headlineGroups: string[];
  /** The libraries that had not finished when the run was stopped. */
  cutShort?: string[];
  /** Failures, absent peers, and results that differ. */
  notes: string[];
  rows: Row[];
}

/** Times are in milliseconds. */
export interface FitRow {
  name: string;
  milliseconds: number;
  peers: Record<string, number>;
}

export type Setting = Pick<
  BenchmarkRecord,
  'backend' | 'date' | 'commit' | 'command' | 'hardware' | 'versions' | 'notes'
>;

/** A run of whole fits. */
export interface FitRecord extends Setting {
  fits: FitRow[];
}

/** JSON with one row a line and four significant digits, so that a new run gives a readable diff. */
export function serialise(record: BenchmarkRecord | FitRecord): string {
  const [name, rows] = 'fits' in record ? ['fits', record.fits] : ['rows', record.rows];
  const head = { ...record, [name]: undefined };
  const round = (_: string, value: unknown): unknown =>
    typeof value === 'number' && !Number.isInteger(value) ? Number(value.toPrecision(4)) : value;
  const lines = rows.map((row) => JSON.stringify(row, round));
  return `${JSON.stringify(head, round).slice(0, -1)},"${name}":[\n${lines.join(',\n')}\n]}\n`;
}
