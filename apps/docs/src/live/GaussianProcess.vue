<script setup lang="ts">
import { type PlotOptions, areaY, dot, frame, line } from '@observablehq/plot';
import { computed, shallowRef } from 'vue';
import PlotFigure from '../PlotFigure.vue';
import { type Fit, type Point, WIDTH, fit } from './gaussian-process.js';
import { useComputed } from './use-computed.js';

const MOST_POINTS = 64;
const HEIGHT = 2.5;
const REACH_PIXELS = 12;

const points = shallowRef<Point[]>([
  { x: 1, y: -0.6 },
  { x: 2, y: 0.5 },
  { x: 2.8, y: 1.1 },
  { x: 4, y: 0.6 },
  { x: 8, y: -1 },
]);
const { result, problem, isPending } = useComputed(points, fit);

const isFull = computed(() => points.value.length === MOST_POINTS);

function add(x: number, y: number): void {
  if (!isFull.value && x >= 0 && x <= WIDTH && Math.abs(y) <= HEIGHT)
    points.value = [...points.value, { x, y }];
}

function addOrRemove(x: number, y: number, pixelsFrom: (point: Point) => number): void {
  const [nearest] = points.value.toSorted((a, b) => pixelsFrom(a) - pixelsFrom(b));
  if (nearest && pixelsFrom(nearest) < REACH_PIXELS)
    points.value = points.value.filter((point) => point !== nearest);
  else add(x, y);
}

function addRandom(): void {
  const x = WIDTH * Math.random();
  add(x, Math.sin(x - 1.4) + 0.4 * (Math.random() - 0.5));
}

const edge =
  (side: number) =>
  ({ mean, deviation }: Fit['curve'][number]): number =>
    mean + 2 * side * deviation;

const options = computed((): PlotOptions => {
  const curve = result.value?.curve ?? [];
  const colour = 'var(--chart-loglik)';
  return {
    marginLeft: 30,
    marginTop: 10,
    x: { domain: [0, WIDTH], label: null },
    y: { domain: [-HEIGHT, HEIGHT], label: null, grid: true, ticks: 5 },
    marks: [
      frame({ strokeOpacity: 0.2 }),
      areaY(curve, { x: 'x', y1: edge(-1), y2: edge(1), fill: colour, fillOpacity: 0.2, clip: true }),
      line(curve, { x: 'x', y: 'mean', stroke: colour, strokeWidth: 2.5, clip: true }),
      dot(points.value, { x: 'x', y: 'y', r: 4.5, fill: 'currentColor' }),
    ],
  };
});
</script>

<template>
  <section aria-label="Gaussian process" :aria-busy="isPending || !result">
    <PlotFigure
      :options="options"
      label="The points, the posterior mean and its band"
      :height="320"
      style="cursor: crosshair"
      @pick="addOrRemove"
    />
    <div class="controls">
      <button @click="addRandom">Add a random point</button>
      <button @click="points = points.slice(0, -1)">Remove the last</button>
      <button @click="points = []">Clear</button>
    </div>
    <p class="status" role="status" :class="{ bad: problem }">
      <template v-if="problem">{{ problem }}</template>
      <template v-else-if="!result">Compiling kernels…</template>
      <template v-else-if="result.best">
        Length scale {{ result.best.lengthScale.toFixed(2) }}, noise {{ result.best.noise }}, negative log
        marginal likelihood {{ result.best.loss.toFixed(3) }}.
      </template>
      <template v-else>With no points, this is the prior.</template>
      <template v-if="isFull">
        The chart is full at {{ MOST_POINTS }} points: remove one to add another.</template
      >
    </p>
  </section>
</template>
