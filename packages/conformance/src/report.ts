import type { Dtype } from '@loglik/core';
import type { Tier } from './cases/case.js';
import { FLOAT_DTYPES } from './precision.js';
import { SUITES } from './suites.js';

export interface Counts {
  passed: number;
  failed: number;
  /** Not run, because the backend lacks the op or a dtype of the case. */
  unsupported: number;
}

export interface Failure {
  /** The method and its case, as `filter` matches them. */
  name: string;
  message: string;
}

/** One backend's results. It is plain data, ready for JSON. */
export interface Report extends Counts {
  /** Its variant's name, or else the backend's. */
  name: string;
  backend: string;
  engine: string;
  device: string;
  tier: Tier;
  /** Something passed, and nothing failed. */
  ok: boolean;
  failures: Failure[];
  /** By method, then by dtype. A dtype that the method never takes is absent. */
  table: Record<string, Partial<Record<Dtype, Counts>>>;
}

/** One report from runs of different suites on the same kind of backend, with its verdict. */
export function mergeReports(parts: Report[]): Report {
  const total = (count: keyof Counts): number => parts.reduce((sum, part) => sum + part[count], 0);
  const failures = parts.flatMap((part) => part.failures);
  if (total('passed') + failures.length === 0) failures.push({ name: 'run', message: 'no case was run' });
  const rows: Report['table'] = Object.assign({}, ...parts.map((part) => part.table));
  const methods = SUITES.flatMap((suite) => suite.methods).filter(({ name }) => name in rows);
  return {
    ...parts[0]!,
    ok: failures.length === 0,
    passed: total('passed'),
    failed: failures.length,
    unsupported: total('unsupported'),
    failures,
    table: Object.fromEntries(methods.map(({ name }) => [name, rows[name]!])),
  };
}

const SHOWN_FAILURES = 30;

function formatCell(counts: Counts | undefined): string {
  if (!counts) return '';
  if (counts.failed > 0) return `${counts.failed} FAILED`;
  return counts.passed > 0 ? `${counts.passed} ok` : 'unsupported';
}

export function formatSummary({
  name,
  engine,
  device,
  tier,
  passed,
  failed,
  unsupported,
  failures,
}: Report): string {
  const lines = failures
    .slice(0, SHOWN_FAILURES)
    .map((failure) => `FAIL ${failure.name}: ${failure.message}`);
  if (failures.length > SHOWN_FAILURES) lines.push(`... and ${failures.length - SHOWN_FAILURES} more`);
  const counts = `${passed} passed, ${failed} failed, ${unsupported} unsupported`;
  return [...lines, `${name} (${engine}, ${device}), ${tier} tier: ${counts}`].join('\n');
}

/** The table of op by dtype, the first failures and the totals. */
export function formatReport(report: Report): string {
  const width = Math.max(0, ...Object.keys(report.table).map((method) => method.length));
  const line = (label: string, cells: readonly string[]): string =>
    (label.padEnd(width) + cells.map((cell) => cell.padStart(13)).join('')).trimEnd();
  const rows = Object.entries(report.table).map(([method, cells]) =>
    line(
      method,
      FLOAT_DTYPES.map((dtype) => formatCell(cells[dtype])),
    ),
  );
  return [line('', FLOAT_DTYPES), ...rows, formatSummary(report)].join('\n');
}
