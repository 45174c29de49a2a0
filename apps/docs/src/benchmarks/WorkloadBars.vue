<script setup lang="ts">
import { type BenchmarkRecord, type Row, nameOf } from '@loglik/bench';
import { formatRatio, formatTime, groupsOf, peerLabel } from './figures.js';

const { record, group } = defineProps<{ record: BenchmarkRecord; group: number }>();

interface Bar {
  label: string;
  time: number;
  kind: 'floor' | 'loglik' | 'peer';
}

function barsOf({ floor, microseconds, peers }: Row): Bar[] {
  const others = Object.entries(peers).map(([peer, time]): Bar => ({
    label: peerLabel(peer),
    time,
    kind: 'peer',
  }));
  return [
    ...(floor === null ? [] : [{ label: 'floor', time: floor, kind: 'floor' } as const]),
    { label: 'loglik', time: microseconds, kind: 'loglik' },
    ...others.sort((a, b) => a.time - b.time),
  ];
}

const cards = groupsOf(record.rows)[group]![1].map((row) => {
  const bars = barsOf(row);
  return { row, bars, longest: Math.max(...bars.map((bar) => bar.time)) };
});
</script>

<template>
  <div class="cards">
    <figure v-for="({ row, bars, longest }, i) in cards" :key="i" class="card">
      <figcaption>{{ nameOf(row) }}</figcaption>
      <div v-for="{ label, time, kind } in bars" :key="label" class="row" :class="kind">
        <span>{{ label }}</span>
        <span
          class="bar"
          :style="{ width: `${(100 * time) / longest}%`, background: `var(--chart-${kind})` }"
        />
        <span class="figure">{{ formatTime(time) }}</span>
        <span v-if="kind === 'peer'" class="figure" :class="{ bad: time < row.microseconds }">
          {{ formatRatio(time / row.microseconds) }}
        </span>
      </div>
    </figure>
  </div>
</template>

<style scoped>
.row {
  display: grid;
  grid-template-columns: 9.2em 1fr 4.4em 3.2em;
  align-items: center;
  gap: 4px;
  color: var(--vp-c-text-2);
  font-size: 12px;
  line-height: 20px;
  white-space: nowrap;
}
.loglik {
  color: var(--vp-c-text-1);
  font-weight: 600;
}
.bar {
  min-width: 2px;
  height: 10px;
  border-radius: 2px;
}
.figure {
  text-align: right;
}
</style>
