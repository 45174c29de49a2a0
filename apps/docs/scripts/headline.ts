import type { BenchmarkRecord } from '@loglik/bench';
import { BACKEND_LABELS, formatRatio, machineOf, peerLabel, speedUps } from '../src/benchmarks/figures.js';
import { asText, table } from './markdown.js';
import type { Named } from './records.js';

const CAPTION =
  'How many times faster loglik is than the fastest of its column’s peers: the median over workloads of varied shapes, then the least ' +
  'and the greatest. Below 1, a peer is faster. “Slower on” counts every workload, in these groups and the others.';

function summary(ratios: number[]): string {
  if (ratios.length === 0) return '–';
  const sorted = ratios.toSorted((a, b) => a - b);
  const median = (sorted[(sorted.length - 1) >> 1]! + sorted[sorted.length >> 1]!) / 2;
  const range = [sorted[0]!, sorted.at(-1)!].map((ratio) => formatRatio(ratio).replace('×', ''));
  return `**${formatRatio(median)}** (${range.join('–')})`;
}

function columnOf(record: BenchmarkRecord, groups: string[]): string[] {
  const all = speedUps(record.rows);
  const peers = record.rows
    .flatMap((row) => Object.keys(row.peers))
    .map((peer) => peer.replace('Composed', ''));
  const label = (peer: string): string =>
    peerLabel(peer) + (record.cutShort?.includes(peer) ? ' (on some workloads)' : '');
  return [
    ...groups.map((group) => summary(speedUps(record.rows.filter((row) => row.group === group)))),
    `${all.filter((ratio) => ratio < 1).length} of ${all.length}`,
    asText([...new Set(peers)].map(label).join(', ')),
    asText(machineOf(record)),
    asText(record.commit),
  ];
}

/** One column for each backend's main run, which is the record that bears the backend's name. */
export function headlineTable(records: Named<BenchmarkRecord>[]): string {
  const main = records.filter(({ name, record }) => name === record.backend).map(({ record }) => record);
  if (main.length === 0) return 'No backend has a recorded run.\n';
  const groups = [...new Set(main.flatMap((record) => record.headlineGroups))];
  const columns = main.map((record) => columnOf(record, groups));
  const rows = [...groups.map(asText), 'Slower on', 'Peers', 'Hardware', 'Commit'].map((label, i) => [
    label,
    ...columns.map((column) => column[i]!),
  ]);
  const labels = main.map(({ backend }) => BACKEND_LABELS[backend]);
  const unrecorded = Object.values(BACKEND_LABELS)
    .filter((label) => !labels.includes(label))
    .map((label) => ` ${label} has no recorded run.`);
  return `${CAPTION}${unrecorded.join('')}\n\n${table(['', ...labels], rows)}\n`;
}
