<script setup lang="ts">
import type { Backend } from '@loglik/core';
import { type PlotOptions, line } from '@observablehq/plot';
import { computed, ref } from 'vue';
import PlotFigure from '../PlotFigure.vue';
import { useComputed } from './use-computed.js';

const PROBABILITIES = Array.from({ length: 199 }, (_, i) => (i + 1) / 200);
const LOGITS = Float32Array.from(PROBABILITIES, (p) => Math.log(p / (1 - p)));
const POSITIVES = LOGITS.map(() => 1);
const EASY = PROBABILITIES.indexOf(0.9);

const gamma = ref(2);

const losses = (k: Backend, exponent: number): Promise<Float32Array | Float64Array> =>
  k.scope(() => k.focalLoss(LOGITS, POSITIVES, { gamma: exponent, alpha: null, reduction: 'none' }).read());

const { result, problem, isPending } = useComputed(gamma, async (k, exponent) => {
  const [focal, plain] = await Promise.all([losses(k, exponent), losses(k, 0)]);
  return PROBABILITIES.map((p, i) => ({ p, focal: focal[i]!, plain: plain[i]! }));
});

const options = computed((): PlotOptions => ({
  marginLeft: 30,
  x: { domain: [0, 1], label: 'probability given to the right answer' },
  y: { domain: [0, 5], label: 'loss', grid: true, ticks: 5 },
  marks: [
    line(result.value ?? [], {
      x: 'p',
      y: 'plain',
      stroke: 'var(--chart-floor)',
      strokeDasharray: '4 4',
      clip: true,
    }),
    line(result.value ?? [], {
      x: 'p',
      y: 'focal',
      stroke: 'var(--chart-loglik)',
      strokeWidth: 2.5,
      clip: true,
    }),
  ],
}));
</script>

<template>
  <section aria-label="Focal loss" :aria-busy="isPending || !result">
    <PlotFigure :options="options" label="Focal loss and cross-entropy by probability" :height="280" />
    <div class="controls">
      <label
        >gamma <input v-model.number="gamma" type="range" min="0" max="5" step="0.1" style="width: 200px"
      /></label>
      <b>{{ gamma.toFixed(1) }}</b>
    </div>
    <p class="status" role="status" :class="{ bad: problem }">
      <template v-if="problem">{{ problem }}</template>
      <template v-else-if="!result">Compiling kernels…</template>
      <template v-else>
        An easy example, at 0.9, costs {{ result[EASY]!.focal.toPrecision(3) }}, against
        {{ result[EASY]!.plain.toPrecision(3) }} under cross-entropy.
      </template>
    </p>
  </section>
</template>
