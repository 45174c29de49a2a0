<script setup lang="ts">
import { type PlotOptions, areaY, dot, lineY } from '@observablehq/plot';
import { computed, onMounted, ref, shallowRef, watch } from 'vue';
import co2 from '../../../../examples/data/co2.csv?raw';
import PlotFigure from '../PlotFigure.vue';
import { messageOf } from './backend.js';
import { METHODS, MOST_PERIOD, MOST_STEPS, type Outlook, type Request, forecast } from './forecast.js';
import { readColumns, readFileText } from './read-columns.js';

const TYPING_MILLISECONDS = 250;
const [header, ...months] = co2.trim().split('\n');
const EXAMPLE = ['Carbon dioxide at Mauna Loa (Keeling and Whorf)', header, ...months.slice(-96)].join('\n');

const text = ref('');
const chosen = ref<number>();
const method = ref<Request['method']>('structural');
const [period, steps] = [ref(12), ref(24)];
const names = shallowRef<string[]>([]);
const outlook = shallowRef<Outlook & { name: string }>();
const problem = ref('');
let controller = new AbortController();

function restart(): AbortSignal {
  controller.abort();
  [outlook.value, problem.value] = [undefined, ''];
  return (controller = new AbortController()).signal;
}

async function update(signal: AbortSignal): Promise<void> {
  try {
    names.value = [];
    const columns = readColumns(text.value);
    names.value = columns.map(({ name }) => name);
    const column = columns[chosen.value ?? -1] ?? columns.at(-1)!;
    if (column.problem) throw new Error(column.problem);
    const found = await forecast(
      { values: column.values, method: method.value, period: period.value, steps: steps.value },
      signal,
    );
    if (!signal.aborted) outlook.value = { ...found, name: column.name };
  } catch (error) {
    if (!signal.aborted) problem.value = messageOf(error);
  }
}

watch([text, chosen, method, period, steps], (_now, _before, onCleanup) => {
  const timer = setTimeout(update, TYPING_MILLISECONDS, restart());
  onCleanup(() => {
    clearTimeout(timer);
    controller.abort();
  });
});
onMounted(() => (text.value = EXAMPLE));

async function open(files: FileList | null | undefined): Promise<void> {
  if (!files?.[0]) return;
  try {
    const given = await readFileText(files[0]);
    if (given === text.value) await update(restart());
    [text.value, chosen.value] = [given, undefined];
  } catch (error) {
    restart();
    problem.value = messageOf(error);
  }
}

function drop(event: DragEvent): void {
  // Text that is dragged in goes into the box as usual.
  if (event.dataTransfer?.files.length) event.preventDefault();
  void open(event.dataTransfer?.files);
}

const shown = (value: number): string => value.toLocaleString('en', { maximumSignificantDigits: 6 });
const status = computed((): string => {
  if (!outlook.value) return problem.value || 'Fitting…';
  const { name, values, mean, lower, upper } = outlook.value;
  const known = values.filter((value) => !Number.isNaN(value));
  const read = `Read ${known.length} values of “${name}”, with ${values.length - known.length} missing. The last is ${shown(known.at(-1)!)}.`;
  return `${read} The next is forecast at ${shown(mean[0]!)}, and 95% of outcomes lie from ${shown(lower[0]!)} to ${shown(upper[0]!)}.`;
});

const options = computed((): PlotOptions => {
  const { values, mean, lower, upper } = outlook.value!;
  const past = (_: number, step: number): number => step + 1;
  const future = (_: number, step: number): number => values.length + step + 1;
  const colour = 'var(--chart-loglik)';
  return {
    marginLeft: 56,
    x: { label: 'Step', tickFormat: 'd' },
    y: { grid: true, tickFormat: Math.abs(mean[0]!) >= 1e5 ? '~s' : undefined },
    marks: [
      areaY(mean, { x: future, y1: lower, y2: upper, fill: colour, fillOpacity: 0.2 }),
      lineY(values, { x: past }),
      lineY(mean, { x: future, stroke: colour, strokeWidth: 2.5 }),
      dot(mean.subarray(0, 1), { x: future, y: (value: number) => value, fill: colour }),
    ],
  };
});
</script>

<template>
  <section aria-label="Forecast" @dragover.prevent @drop="drop">
    <div class="controls">
      <textarea v-model="text" aria-label="Your numbers" rows="6" spellcheck="false" wrap="off" />
      <input type="file" aria-label="A CSV file" @change="open(($event.target as HTMLInputElement).files)" />
      <label v-if="names.length > 1">
        Column
        <select
          :value="chosen ?? names.length - 1"
          @change="chosen = ($event.target as HTMLSelectElement).selectedIndex"
        >
          <option v-for="(name, i) in names" :key="i" :value="i">{{ name }}</option>
        </select>
      </label>
      <label>
        Model
        <select v-model="method">
          <option v-for="(label, key) in METHODS" :key="key" :value="key">{{ label }}</option>
        </select>
      </label>
      <label
        >Steps in a season (1 for none) <input v-model="period" type="number" min="1" :max="MOST_PERIOD"
      /></label>
      <label>Steps ahead <input v-model="steps" type="number" min="1" :max="MOST_STEPS" /></label>
    </div>
    <p class="status" role="status" :class="{ bad: problem }">{{ status }}</p>
    <template v-if="outlook">
      <p v-for="warning in outlook.warnings" :key="warning" class="status bad">{{ warning }}</p>
      <PlotFigure :options="options" label="The series, its forecast and the band" :height="300" />
      <pre class="summary">{{ outlook.summary }}</pre>
    </template>
  </section>
</template>
