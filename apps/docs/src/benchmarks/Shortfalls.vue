<script setup lang="ts">
import { type BenchmarkRecord, nameOf } from '@loglik/bench';
import { fastestPeer, formatRatio, formatTime, peerLabel, speedUps } from './figures.js';

const { record } = defineProps<{ record: BenchmarkRecord }>();

const OPEN_UP_TO = 12;

const compared = speedUps(record.rows).length;
const losses = record.rows
  .flatMap((row) => {
    const [peer, time] = fastestPeer(row) ?? ['', Infinity];
    const against = `${peerLabel(peer)}, ${formatTime(time)}`;
    return time < row.microseconds ? { row, against, ratio: row.microseconds / time } : [];
  })
  .sort((a, b) => b.ratio - a.ratio);
const cliffs = record.rows
  .flatMap((row) => (row.cliff ? { row, against: row.group, ratio: row.cliff } : []))
  .sort((a, b) => b.ratio - a.ratio);

const lists = [
  {
    title: compared
      ? `A peer is faster on ${losses.length} of the ${compared} workloads that have one.`
      : 'This run timed no peer.',
    column: 'Fastest peer',
    entries: losses,
  },
  {
    title: `${cliffs.length} of the ${record.rows.length} points are cliffs, against a neighbour.`,
    column: 'Series',
    entries: cliffs,
  },
].slice(0, record.kind === 'sweep' ? 2 : 1);
</script>

<template>
  <template v-for="{ title, column, entries } in lists" :key="column">
    <p v-if="entries.length === 0">{{ title }}</p>
    <details v-else :open="entries.length <= OPEN_UP_TO">
      <summary>{{ title }}</summary>
      <table>
        <thead>
          <tr>
            <th>Workload</th>
            <th>Slower by</th>
            <th>loglik</th>
            <th>{{ column }}</th>
          </tr>
        </thead>
        <tbody>
          <tr v-for="({ row, against, ratio }, i) in entries" :key="i">
            <td>{{ nameOf(row) }}</td>
            <td>{{ formatRatio(ratio) }}</td>
            <td style="white-space: nowrap">{{ formatTime(row.microseconds) }}</td>
            <td>{{ against }}</td>
          </tr>
        </tbody>
      </table>
    </details>
  </template>
</template>
