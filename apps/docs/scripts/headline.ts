import type { BenchmarkRecord } from '@loglik/bench';
import { BACKEND_LABELS, formatRatio, machineOf, peerLabel, speedUps } from '../src/benchmarks/figures.js';
import { asText, table } from './markdown.js';
import type { Named } from './records.js';

const GROUPS = ['NLL', 'Cross-entropy', 'Focal loss', 'Gaussian NLL', 'Cholesky inverse'];

/** Of two middle values it takes the lower, so that every figure is one that was measured. */
const median = (values: number[]): number | undefined =>
  values.toSorted((a, b) => a - b)[(values.length - 1) >> 1];

/** torch.compile is by far the fastest peer at NLL on a GPU, so a figure without it says nothing. */
const lacksItsFastestPeer = ({ backend, rows }: BenchmarkRecord, group: string): boolean =>
  backend === 'cuda' && group === 'NLL' && !rows.some((row) => row.group === group && row.peers.torchCompile);

function columnOf(record: BenchmarkRecord): string[] {
  const medians = GROUPS.map((group) =>
    lacksItsFastestPeer(record, group)
      ? undefined
      : median(speedUps(record.rows.filter((row) => row.group === group))),
  );
  const all = speedUps(record.rows);
  const peers = record.rows
    .flatMap((row) => Object.keys(row.peers))
    .map((peer) => peer.replace('Composed', ''));
  return [
    ...medians.map((ratio) => (ratio === undefined ? '–' : formatRatio(ratio))),
    `${all.filter((ratio) => ratio < 1).length} of ${all.length}`,
    asText([...new Set(peers)].map(peerLabel).join(', ')),
    asText(machineOf(record)),
  ];
}

/** One column for each backend's main run, which is the record that bears the backend's name. */
export function headlineTable(records: Named<BenchmarkRecord>[]): string {
  const main = records.filter(({ name, record }) => name === record.backend).map(({ record }) => record);
  const columns = main.map(columnOf);
  const rows = [...GROUPS, 'Slower on', 'Peers', 'Hardware'].map((label, i) => [
    label,
    ...columns.map((column) => column[i]!),
  ]);
  const caption =
    'How many times faster loglik is than the fastest peer, as the median over each group of workloads. ' +
    '“Slower on” counts every workload that has a peer, in these groups and the others. ' +
    'These runs did not time torch.compile on NLL, where on CUDA it is level with loglik or up to twice as fast, ' +
    'nor torch.compile and JAX on the CPU.';
  return `${caption}\n\n${table(['', ...main.map(({ backend }) => BACKEND_LABELS[backend])], rows)}\n`;
}
