<script setup lang="ts">
import type { BenchmarkRecord } from '@loglik/bench';
import { deviceLabel } from './figures.js';

const { record } = defineProps<{ record: BenchmarkRecord }>();

const RATES = {
  copyGBs: 'GB/s copy',
  fillGBs: 'GB/s fill',
  bfloat16GFs: 'GFLOP/s in bfloat16',
  float32GFs: 'GFLOP/s in float32',
  float64GFs: 'GFLOP/s in float64',
};

const { device, engine, processor, cores, system } = record.hardware;
const facts = {
  Device: `${deviceLabel(device)} (${engine})`,
  Host: `${processor}, ${cores} cores, ${system}`,
  'Rates for the floor': (Object.keys(RATES) as (keyof typeof RATES)[])
    .flatMap((rate) =>
      record.ceilings[rate] ? `${record.ceilings[rate].toLocaleString('en')} ${RATES[rate]}` : [],
    )
    .join('; '),
  Versions: Object.entries(record.versions)
    .map((pair) => pair.join(' '))
    .join(', '),
  Commit: record.commit,
  Date: record.date,
};
</script>

<template>
  <table>
    <tbody>
      <tr v-for="[name, fact] in Object.entries(facts).filter(([, fact]) => fact)" :key="name">
        <th scope="row">{{ name }}</th>
        <td>{{ fact }}</td>
      </tr>
      <tr>
        <th scope="row">Command</th>
        <td>
          <code>{{ record.command }}</code>
        </td>
      </tr>
    </tbody>
  </table>
  <details v-if="record.notes.length > 0" class="details custom-block">
    <summary>Notes from the run ({{ record.notes.length }})</summary>
    <p v-for="note in record.notes" :key="note" class="status">{{ note }}</p>
  </details>
</template>
