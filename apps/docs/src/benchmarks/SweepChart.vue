<script setup lang="ts">
import { type BenchmarkRecord, type Row, nameOf } from '@loglik/bench';
import { type PlotOptions, dot, line, pointer, tip } from '@observablehq/plot';
import PlotFigure from '../PlotFigure.vue';
import { fastestPeer, formatTime, groupsOf, peerLabel } from './figures.js';

const { record, group } = defineProps<{ record: BenchmarkRecord; group: number }>();

/** The axis of the shape that each kind of series varies. */
const AXES: Record<string, [axis: number, label: string]> = {
  rows: [0, 'Size of the first axis'],
  batch: [0, 'Matrices in the batch'],
  classes: [1, 'Number of classes'],
  channels: [1, 'Number of channels'],
  n: [-1, 'Rows of each matrix'],
};

const [name, rows] = groupsOf(record.rows)[group]!;
const [axis, axisLabel] = AXES[/ by (\w+)/.exec(name)?.[1] ?? ''] ?? AXES.rows!;
const x = (row: Row): number => row.shape.at(axis)!;

const peers = new Set(rows.flatMap((row) => Object.keys(row.peers)));
const series = [
  { label: 'floor', kind: 'floor', y: (row: Row) => row.floor ?? undefined },
  {
    label: `${peers.size > 1 ? 'fastest of ' : ''}${[...peers].map(peerLabel).join(', ')}`,
    kind: 'peer',
    y: (row: Row) => fastestPeer(row)?.[1],
  },
  { label: 'loglik', kind: 'loglik', y: (row: Row) => row.microseconds },
].filter(({ y }) => rows.some(y));

function describe(row: Row): string {
  const times = series.flatMap(({ kind, y }) => (y(row) ? `${kind}: ${formatTime(y(row)!)}` : []));
  return [nameOf(row).replace(`${row.op} `, ''), ...times].join('\n');
}

const decades = rows.flatMap((row) => series.flatMap(({ y }) => y(row) || [])).map(Math.log10);
const lowest = Math.floor(Math.min(...decades));
const ticks = Array.from(
  { length: Math.ceil(Math.max(...decades)) - lowest + 1 },
  (_, i) => 10 ** (lowest + i),
);

const cliffs = rows.filter((row) => row.cliff);
const options: PlotOptions = {
  marginLeft: 60,
  x: { type: 'log', label: axisLabel, ticks: 5 },
  y: {
    type: 'log',
    label: 'Time',
    grid: true,
    domain: [ticks[0], ticks.at(-1)],
    ticks,
    tickFormat: formatTime,
  },
  marks: [
    series.map(({ kind, y }) => line(rows, { x, y, stroke: `var(--chart-${kind})`, strokeWidth: 2 })),
    dot(cliffs, { x, y: 'microseconds', r: 5, stroke: 'var(--chart-bad)' }),
    tip(rows, pointer({ x, y: 'microseconds', title: describe })),
  ],
};
</script>

<template>
  <p class="status">
    <span v-for="{ label, kind } in series" :key="kind" style="margin-right: 16px">
      <b :style="{ color: `var(--chart-${kind})` }">━</b>&nbsp;{{ label }}
    </span>
    <span v-if="cliffs.length > 0"><b class="bad">○</b>&nbsp;cliff</span>
  </p>
  <PlotFigure :options="options" :label="`Time of ${name}`" :height="300" />
</template>
