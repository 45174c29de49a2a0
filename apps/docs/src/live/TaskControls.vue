<script setup lang="ts">
import { backend, isBusy } from './backend.js';

defineProps<{
  action: string;
  isRunning: boolean;
  isStopping: boolean;
  progress?: { done: number; total: number };
}>();
defineEmits<{ start: []; stop: [] }>();
</script>

<template>
  <form class="controls" @submit.prevent="isRunning ? $emit('stop') : $emit('start')">
    <!-- One button starts and stops, so that it keeps the focus. -->
    <button :disabled="!isRunning && (isBusy || !backend)">
      {{ isStopping ? 'Stopping…' : isRunning ? 'Stop' : action }}
    </button>
    <slot />
    <progress
      v-if="isRunning && progress"
      aria-label="Progress"
      :value="progress.done"
      :max="progress.total"
    />
    <progress v-else-if="isRunning" aria-label="Progress" />
  </form>
</template>
