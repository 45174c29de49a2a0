import { type Ref, onUnmounted, ref, watch } from 'vue';
import { backend, isBusy, messageOf } from './backend.js';

interface Task {
  start(): Promise<void>;
  stop(): void;
  isRunning: Ref<boolean>;
  /** Asked to stop, and still finishing its step. */
  isStopping: Ref<boolean>;
  problem: Ref<string>;
}

/** A long job that has the device to itself. `clear` drops its results, at a start and when the backend changes. */
export function useTask(run: (signal: AbortSignal) => Promise<void>, clear: () => void): Task {
  const isRunning = ref(false);
  const isStopping = ref(false);
  const problem = ref('');
  let controller: AbortController | undefined;
  const stop = (): void => {
    isStopping.value = isRunning.value;
    controller?.abort();
  };
  const reset = (): void => {
    problem.value = '';
    clear();
  };
  onUnmounted(stop);
  watch(backend, reset);

  async function start(): Promise<void> {
    reset();
    controller = new AbortController();
    isBusy.value = isRunning.value = true;
    try {
      await run(controller.signal);
      controller.signal.throwIfAborted();
    } catch (error) {
      problem.value = controller.signal.aborted ? 'Stopped.' : messageOf(error);
    } finally {
      isBusy.value = isRunning.value = isStopping.value = false;
    }
  }
  return { start, stop, isRunning, isStopping, problem };
}
