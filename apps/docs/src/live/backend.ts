import type { Backend } from '@loglik/core';
import { createCpu } from '@loglik/cpu';
import { createWebGpu } from '@loglik/webgpu';
import { ref, shallowRef } from 'vue';

export const FACTORIES = {
  WebGPU: (): Promise<Backend> => createWebGpu(),
  WebAssembly: (): Promise<Backend> => createCpu({ engine: 'wasm' }),
};
export type Choice = keyof typeof FACTORIES;

/** The page's one backend, which its parts share. */
export const backend = shallowRef<Backend>();
export const choice = ref<Choice>();
/** Set while a backend opens, a suite runs or a benchmark is timed, so that none disturbs another. */
export const isBusy = ref(false);

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

export function close(): void {
  backend.value?.dispose();
  backend.value = choice.value = undefined;
}
