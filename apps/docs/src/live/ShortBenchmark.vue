<script setup lang="ts">
import { type ShortResult, shortBenchmark } from '@loglik/bench';
import { ref } from 'vue';
import { formatTime } from '../benchmarks/figures.js';
import TaskControls from './TaskControls.vue';
import { backend } from './backend.js';
import { useTask } from './use-task.js';

const results = ref<ShortResult[]>([]);

const { start, stop, isRunning, isStopping, problem } = useTask(
  async (signal) => {
    for await (const result of shortBenchmark(backend.value!)) {
      results.value.push(result);
      signal.throwIfAborted();
    }
  },
  () => (results.value = []),
);
</script>

<template>
  <section aria-label="Benchmark">
    <TaskControls
      action="Run the benchmark"
      :is-running="isRunning"
      :is-stopping="isStopping"
      :progress="results.at(-1)"
      @start="start"
      @stop="stop"
    />
    <p v-if="problem" class="status bad" role="status">{{ problem }}</p>
    <div class="cards">
      <figure v-for="{ name, microseconds, rate, unit } in results" :key="name" class="card">
        <figcaption>{{ name }}</figcaption>
        <b class="time">{{ formatTime(microseconds) }}</b>
        {{ rate.toLocaleString('en', { maximumSignificantDigits: 3 }) }} {{ unit }}
      </figure>
    </div>
  </section>
</template>

<style scoped>
.time {
  margin-right: 8px;
  color: var(--vp-c-brand-1);
  font-size: 20px;
}
</style>
