<script setup lang="ts">
import type { Counts, Progress, Report } from '@loglik/conformance';
import type { Dtype } from '@loglik/core';
import { ref, shallowRef } from 'vue';
import TaskControls from './TaskControls.vue';
import { FACTORIES, choice } from './backend.js';
import { useTask } from './use-task.js';

const DTYPES: Dtype[] = ['float16', 'bfloat16', 'float32', 'float64', 'complex64', 'complex128'];
const SHOWN_FAILURES = 10;

const filter = ref('');
const progress = shallowRef<Progress>();
const report = shallowRef<Report>();

function checkedFilter(): string {
  try {
    return new RegExp(filter.value.trim()).source;
  } catch {
    throw new Error(
      `“${filter.value}” is not a regular expression. Put a \\ before a bracket that is part of a name.`,
    );
  }
}

const { start, stop, isRunning, isStopping, problem } = useTask(
  async (signal) => {
    const { runConformance } = await import('@loglik/conformance');
    const found = await runConformance(FACTORIES[choice.value!], {
      tier: 'quick',
      filter: checkedFilter(),
      print: false,
      signal,
      onProgress: (latest) => (progress.value = latest),
    });
    if (!progress.value?.total)
      throw new Error(`No case matches “${filter.value}”. Try the name of an op, such as focalLoss.`);
    report.value = found;
  },
  () => (progress.value = report.value = undefined),
);

function cellOf(counts: Counts | undefined): string {
  if (!counts) return '';
  if (counts.failed > 0) return `${counts.failed} failed`;
  return counts.passed > 0 ? `${counts.passed} ✓` : 'no';
}
</script>

<template>
  <section aria-label="Conformance">
    <TaskControls
      action="Run the suite"
      :is-running="isRunning"
      :is-stopping="isStopping"
      :progress="progress"
      @start="start"
      @stop="stop"
    >
      <input
        v-model="filter"
        type="text"
        aria-label="Filter"
        placeholder="Filter, such as ^focalLoss"
        :readonly="isRunning"
      />
    </TaskControls>
    <p
      class="status"
      :role="isRunning ? undefined : 'status'"
      :class="{ bad: problem || report?.ok === false }"
    >
      <template v-if="problem">{{ problem }}</template>
      <template v-else-if="report">
        {{ report.passed }} passed, {{ report.failed }} failed, {{ report.unsupported }} unsupported.
      </template>
      <template v-else-if="progress"
        >Case {{ progress.done }} of {{ progress.total }}, {{ progress.failed }} failed.</template
      >
    </p>
    <template v-if="report">
      <p
        v-for="({ name, message }, i) in report.failures.slice(0, SHOWN_FAILURES)"
        :key="i"
        class="status bad"
      >
        {{ name }}: {{ message }}
      </p>
      <table v-if="Object.keys(report.table).length > 0">
        <thead>
          <tr>
            <th>Method</th>
            <th v-for="dtype in DTYPES" :key="dtype">{{ dtype }}</th>
          </tr>
        </thead>
        <tbody>
          <tr v-for="(row, method) in report.table" :key="method">
            <td>{{ method }}</td>
            <td v-for="dtype in DTYPES" :key="dtype" :class="{ bad: row[dtype]?.failed }">
              {{ cellOf(row[dtype]) }}
            </td>
          </tr>
        </tbody>
      </table>
    </template>
  </section>
</template>
