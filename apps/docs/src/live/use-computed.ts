import type { Backend } from '@loglik/core';
import { type Ref, ref, shallowRef, watch } from 'vue';
import { backend, messageOf } from './backend.js';

interface Computed<T> {
  result: Ref<T | undefined>;
  problem: Ref<string>;
  isPending: Ref<boolean>;
}

/** Keeps `compute`'s result current. Changes that arrive during a run are served by one more run, not one each. */
export function useComputed<I, T>(input: Ref<I>, compute: (k: Backend, input: I) => Promise<T>): Computed<T> {
  const state = { result: shallowRef<T>(), problem: ref(''), isPending: ref(false) };
  let isStale = false;
  watch([backend, input], async () => {
    isStale = true;
    if (state.isPending.value) return;
    state.isPending.value = true;
    while (isStale && backend.value) {
      isStale = false;
      try {
        state.result.value = await compute(backend.value, input.value);
        state.problem.value = '';
      } catch (error) {
        state.problem.value = messageOf(error);
      }
    }
    state.isPending.value = false;
  });
  return state;
}
