<script setup lang="ts">
import { backend, isBusy } from './backend.js';

defineProps<{ action: string; isRunning: boolean; progress?: { done: number; total: number } }>();
defineEmits<{ start: []; stop: [] }>();
</script>

<template>
  <div class="controls">
    <button v-if="isRunning" @click="$emit('stop')">Stop</button>
    <button v-else :disabled="isBusy || !backend" @click="$emit('start')">{{ action }}</button>
    <slot />
    <progress
      v-if="isRunning && progress"
      aria-label="Progress"
      :value="progress.done"
      :max="progress.total"
    />
    <progress v-else-if="isRunning" aria-label="Progress" />
  </div>
</template>
