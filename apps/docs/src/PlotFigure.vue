<script setup lang="ts">
import { type Plot, type PlotOptions, plot } from '@observablehq/plot';
import { onMounted, onUnmounted, ref, watchPostEffect } from 'vue';

const { options, label, height } = defineProps<{ options: PlotOptions; label: string; height: number }>();
const emit = defineEmits<{ pick: [x: number, y: number] }>();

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
  const style = { fontSize: '12px', fontFamily: 'inherit', '--plot-background': 'var(--vp-c-bg)' };
  figure = plot({ width: width.value, height, style, marginBottom: 38, marginTop: 28, ...options });
  holder.value?.replaceChildren(figure);
});

/** Reports a click in the data's own units. */
function pick({ clientX, clientY }: MouseEvent): void {
  if (!figure) return;
  const { left, top } = figure.getBoundingClientRect();
  emit('pick', figure.scale('x')!.invert!(clientX - left), figure.scale('y')!.invert!(clientY - top));
}
</script>

<template>
  <div ref="holder" role="img" :aria-label="label" :style="{ height: `${height}px` }" @click="pick" />
</template>
