<script setup lang="ts">
import { type Plot, type PlotOptions, plot } from '@observablehq/plot';
import { onMounted, onUnmounted, ref, watchPostEffect } from 'vue';

const { options, label, height } = defineProps<{ options: PlotOptions; label: string; height: number }>();
const emit = defineEmits<{
  pick: [x: number, y: number, pixelsFrom: (point: { x: number; y: number }) => number];
}>();

const holder = ref<HTMLElement>();
const width = ref(0);
let figure: (Element & Plot) | undefined;
let observer: ResizeObserver | undefined;

onMounted(() => {
  observer = new ResizeObserver(([entry]) => (width.value = entry!.contentRect.width));
  observer.observe(holder.value!);
});
onUnmounted(() => observer?.disconnect());

watchPostEffect(() => {
  if (width.value === 0) return;
  const style = { fontSize: '12px', fontFamily: 'inherit' };
  figure = plot({ width: width.value, height, style, marginBottom: 38, marginTop: 28, ...options });
  holder.value?.replaceChildren(figure);
});

/** Reports a click in the data's own units. */
function pick({ clientX, clientY }: MouseEvent): void {
  if (!figure) return;
  const { left, top } = figure.getBoundingClientRect();
  const [across, down] = [figure.scale('x')!, figure.scale('y')!];
  const [atX, atY] = [clientX - left, clientY - top];
  emit('pick', across.invert!(atX), down.invert!(atY), ({ x, y }) =>
    Math.hypot(across.apply(x) - atX, down.apply(y) - atY),
  );
}
</script>

<template>
  <div
    ref="holder"
    class="figure"
    role="img"
    :aria-label="label"
    :style="{ height: `${height}px` }"
    @click="pick"
  />
</template>
