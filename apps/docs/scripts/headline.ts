import type { BenchmarkRecord } from '@loglik/bench';
import { BACKEND_LABELS, formatRatio, machineOf, peerLabel, speedUps } from '../src/benchmarks/figures.js';
import { asText, table } from './markdown.js';
import type { Named } from './records.js';

const GROUPS = ['NLL', 'Cross-entropy', 'Focal loss', 'Gaussian NLL', 'Cholesky inverse'];

/** Of two middle values it takes the lower, so that every figure is one that was measured. */
const median = (values: number[]): number | undefined =>
  values.toSorted((a, b) => a - b)[(values.length - 1) >> 1];

function rowOf(record: BenchmarkRecord): string[] {
  const medians = GROUPS.map((group) => median(speedUps(record.rows.filter((row) => row.group === group))));
  const all = speedUps(record.rows);
  const peers = record.rows
    .flatMap((row) => Object.keys(row.peers))
    .map((peer) => peer.replace('Composed', ''));
  return [
    `**${BACKEND_LABELS[record.backend]}**, ${asText(machineOf(record))}`,
    asText([...new Set(peers)].map(peerLabel).join(', ')),
    ...medians.map((ratio) => (ratio === undefined ? '–' : formatRatio(ratio))),
    `${all.filter((ratio) => ratio < 1).length} of ${all.length}`,
  ];
}

/** One row for each backend's main run, which is the record that bears the backend's name. */
export function headlineTable(records: Named<BenchmarkRecord>[]): string {
  const main = records.filter(({ name, record }) => name === record.backend);
  const caption =
    'How many times faster loglik is than the fastest peer on each workload: the median of each group. ' +
    '“Slower on” counts all the workloads that have a peer, other groups included.';
  return `${caption}\n\n${table(
    ['Backend', 'Peers', ...GROUPS, 'Slower on'],
    main.map(({ record }) => rowOf(record)),
  )}\n`;
}
