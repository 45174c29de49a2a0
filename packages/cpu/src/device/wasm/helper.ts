// A helper thread's whole program. The build makes it a string, so that bundlers need know nothing of it.
import {
  changesSoon,
  type Exports,
  FINISHED,
  HAS_FAILED,
  type HelperSetup,
  PAGES,
  VACANCIES,
  work,
} from './job.js';

export function serve({ module, memory, job, stackEnd }: HelperSetup, onReady?: () => void): never {
  const { exports } = new WebAssembly.Instance(module, { env: { memory, runTasks() {} } });
  const kernels = exports as unknown as Exports;
  kernels.__stack_pointer.value = stackEnd;
  onReady?.();
  for (let pages = 0; ;) {
    const vacancies = Atomics.load(job, VACANCIES);
    if (vacancies === 0) {
      if (!changesSoon(job, VACANCIES, 0)) Atomics.wait(job, VACANCIES, 0);
    } else if (Atomics.compareExchange(job, VACANCIES, vacancies, vacancies - 1) === vacancies) {
      try {
        // An instance may otherwise be slow to see that another thread has grown the memory.
        if (pages !== job[PAGES]) pages = memory.grow(0);
        work(job, kernels, vacancies);
      } catch {
        Atomics.store(job, HAS_FAILED, 1);
        kernels.__stack_pointer.value = stackEnd;
      }
      Atomics.add(job, FINISHED, 1);
      Atomics.notify(job, FINISHED);
    }
  }
}
