import type { CheckReport } from '../checks/check.js';
import type { Counts, Report } from '../report.js';

const KEPT_FAILURES = 50;

type Support = 'passed' | 'failed' | 'unsupported';

function supportOf(cells: (Counts | undefined)[]): Support {
  if (cells.some((cell) => cell?.failed)) return 'failed';
  return cells.some((cell) => cell?.passed) ? 'passed' : 'unsupported';
}

/** The JSON of a run: each variant's totals, and for the cases one table of op by dtype over all the variants. */
export function formatRecord(reports: (Report | CheckReport)[]): string {
  const tables = reports.flatMap((report) => ('table' in report ? [report.table] : []));
  const support = Object.entries(tables[0] ?? {}).map(([method, row]) => [
    method,
    Object.fromEntries(
      Object.keys(row).map((dtype) => [
        dtype,
        supportOf(tables.map((table) => table[method]?.[dtype as keyof typeof row])),
      ]),
    ),
  ]);
  const record = {
    date: new Date().toISOString().slice(0, 10),
    ok: reports.every(({ ok }) => ok),
    runs: reports.map((report) =>
      'table' in report
        ? { ...report, failures: report.failures.slice(0, KEPT_FAILURES), table: undefined }
        : report,
    ),
    support: tables.length > 0 ? Object.fromEntries(support) : undefined,
  };
  return `${JSON.stringify(record, null, 2)}\n`;
}
