<script setup lang="ts">
import { type BenchmarkRecord, type Row, nameOf } from '@loglik/bench';
import { type PlotOptions, line } from '@observablehq/plot';
import PlotFigure from '../PlotFigure.vue';
import { formatRatio, formatTime, groupsOf } from './figures.js';

const { record, group } = defineProps<{ record: BenchmarkRecord; group: number }>();

const charts = groupsOf(groupsOf(record.rows)[group]![1], nameOf).map(([name, rows]) => {
  const [first, last] = [rows[0]!, rows.at(-1)!];
  const speedUp = (row: Row): number => first.microseconds / row.microseconds;
  const options: PlotOptions = {
    marginLeft: 28,
    x: { label: 'Threads', ticks: rows.map((row) => row.threads!), tickFormat: 'd' },
    y: { label: 'Speed-up', zero: true, grid: true },
    marks: [
      line(rows, { x: 'threads', y: 'threads', stroke: 'var(--chart-floor)', strokeDasharray: '4 4' }),
      line(rows, { x: 'threads', y: speedUp, stroke: 'var(--chart-loglik)', strokeWidth: 2, marker: 'dot' }),
    ],
  };
  const summary = `${formatTime(first.microseconds)} on 1, ${formatTime(last.microseconds)} on ${last.threads}: ${formatRatio(speedUp(last))}`;
  return { name, options, summary };
});
</script>

<template>
  <div class="cards">
    <figure v-for="{ name, options, summary } in charts" :key="name" class="card">
      <figcaption>{{ name }}</figcaption>
      {{ summary }}
      <PlotFigure :options="options" :label="summary" :height="190" />
    </figure>
  </div>
</template>
