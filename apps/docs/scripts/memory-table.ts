import type { BenchmarkRecord } from '@loglik/bench';
import { BACKEND_LABELS, peerLabel } from '../src/benchmarks/figures.js';
import { asText, table } from './markdown.js';
import type { Named } from './records.js';

const mebibytes = (bytes: number | undefined): string =>
  bytes === undefined ? '–' : (bytes / 2 ** 20).toLocaleString('en', { maximumSignificantDigits: 3 });

/** In MiB, for the workloads of the main runs on which a peer's memory was measured too. */
export function memoryTable(records: Named<BenchmarkRecord>[]): string {
  const measured = records
    .filter(({ name, record }) => name === record.backend)
    .flatMap(({ record: { backend, rows } }) =>
      rows.map((row) => ({ backend, row, peaks: row.peakBytes ?? {} })),
    )
    .filter(({ peaks }) => Object.keys(peaks).length > 1);
  if (measured.length === 0) return 'No recorded run has measured it beside PyTorch.\n';
  const libraries = [...new Set(measured.flatMap(({ peaks }) => Object.keys(peaks)))];
  const rows = measured.map(({ backend, row, peaks }) => [
    BACKEND_LABELS[backend],
    asText(`${row.shape.join(' × ')}, ${row.dtype}`),
    ...libraries.map((library) => mebibytes(peaks[library])),
  ]);
  return `${table(['Backend', 'Shape', ...libraries.map((library) => asText(peerLabel(library)))], rows)}\n`;
}
