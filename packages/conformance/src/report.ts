import type { Dtype } from '@loglik/core';
import type { Tier } from './cases/case.js';
import { SUITES } from './ops/index.js';
import { FLOAT_DTYPES } from './precision.js';

export interface Counts {
  passed: number;
  failed: number;
  /** Not run, because the backend lacks the op, an extension or a dtype of the case. */
  unsupported: number;
}

export const noCounts = (): Counts => ({ passed: 0, failed: 0, unsupported: 0 });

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
  /** The dtypes, methods and plan extensions that some case needed, and the backend lacks. */
  missing: string[];
  /** By method, then by dtype. A dtype that the method never takes is absent. */
  table: Record<string, Partial<Record<Dtype, Counts>>>;
}

/** One report from runs of different cases on the same kind of backend, with its verdict. */
export function mergeReports(parts: Report[], mayLack?: readonly string[]): Report {
  const total = (count: keyof Counts): number => parts.reduce((sum, part) => sum + part[count], 0);
  const failures = parts.flatMap((part) => part.failures);
  if (total('passed') + failures.length === 0) failures.push({ name: 'run', message: 'no case was run' });
  const missing = [...new Set(parts.flatMap((part) => part.missing))];
  for (const name of missing)
    if (mayLack && !mayLack.includes(name)) failures.push({ name, message: 'the backend lacks it' });
  const table: Report['table'] = {};
  for (const { name } of SUITES.flatMap((suite) => suite.methods)) {
    for (const [dtype, counts] of parts.flatMap((part) => Object.entries(part.table[name] ?? {}))) {
      const cell = ((table[name] ??= {})[dtype as Dtype] ??= noCounts());
      for (const count of ['passed', 'failed', 'unsupported'] as const) cell[count] += counts[count];
    }
  }
  return {
    ...parts[0]!,
    ok: failures.length === 0,
    passed: total('passed'),
    failed: failures.length,
    unsupported: total('unsupported'),
    failures,
    missing,
    table,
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
