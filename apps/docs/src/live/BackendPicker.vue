<script setup lang="ts">
import { onMounted, onUnmounted, reactive } from 'vue';
import { deviceLabel } from '../benchmarks/figures.js';
import { type Choice, FACTORIES, backend, choice, close, isBusy, messageOf } from './backend.js';

const choices = Object.keys(FACTORIES) as Choice[];
const problems = reactive<Partial<Record<Choice, string>>>({});
let hasLeft = false;

/** Opens the first of them that works here. */
async function open(...wanted: Choice[]): Promise<void> {
  isBusy.value = true;
  close();
  for (const name of wanted) {
    try {
      const k = await FACTORIES[name]();
      if (hasLeft) k.dispose();
      else [backend.value, choice.value] = [k, name];
      break;
    } catch (error) {
      problems[name] = messageOf(error);
    }
  }
  isBusy.value = false;
}

onMounted(() => open(...choices));
onUnmounted(() => {
  hasLeft = true;
  close();
});
</script>

<template>
  <section aria-label="Backend">
    <div class="controls">
      <label v-for="name in choices" :key="name">
        <input
          type="radio"
          name="backend"
          :checked="choice === name"
          :disabled="isBusy || name in problems"
          @change="open(name, ...choices.filter((other) => other !== name))"
        />
        {{ name }}
      </label>
    </div>
    <p class="status" role="status">
      <template v-if="backend"
        >Running on {{ choice }}. Device: {{ deviceLabel(backend.info.device) }}.</template
      >
      <template v-else-if="choices.some((name) => !(name in problems))">Opening a backend…</template>
    </p>
    <div v-for="(problem, name) in problems" :key="name" class="warning custom-block" role="alert">
      <p class="custom-block-title">
        {{ name }} is not available here{{ choice ? `, so this page uses ${choice}` : '' }}.
      </p>
      <p>{{ problem }}</p>
    </div>
  </section>
</template>
