import { isNode, startHelper } from '#platform';
import { PAGE_BYTES } from './heap.js';
import {
  changesSoon,
  CLOSURE,
  type Exports,
  FINISHED,
  HAS_FAILED,
  type Helper,
  JOB_BYTES,
  NEXT_TASK,
  PAGES,
  TASK,
  TASKS,
  VACANCIES,
  work,
} from './job.js';

/** The build puts helper.ts here, as a script that defines `helper`. */
declare const HELPER_SOURCE: string;

/** As the caller's own, which CMakeLists.txt sets. */
export const STACK_BYTES = 1 << 18;

const stopAll = (helpers: Helper[]): void => helpers.splice(0).forEach((helper) => helper.stop());
/** Helpers keep the memory alive, so they must not outlive a backend that is dropped without `dispose`. */
const abandoned = new FinalizationRegistry(stopAll);

/** Runs one caller's jobs. The caller works too, and never waits for a helper that has not started on the job. */
export class Pool {
  readonly #module: WebAssembly.Module;
  readonly #memory: WebAssembly.Memory;
  readonly #stacks: number;
  readonly #job = new Int32Array(new SharedArrayBuffer(JOB_BYTES));
  readonly #helpers: Helper[] = [];
  #started = 0;

  /** Each helper has `STACK_BYTES`, from `stacks` on. */
  constructor(module: WebAssembly.Module, memory: WebAssembly.Memory, stacks: number) {
    this.#module = module;
    this.#memory = memory;
    this.#stacks = stacks;
    abandoned.register(this, this.#helpers);
  }

  /** Starts helpers until there are so many, and gives them. */
  grow(helpers: number): readonly Helper[] {
    while (this.#started < helpers) {
      const stackEnd = this.#stacks + ++this.#started * STACK_BYTES;
      const setup = { module: this.#module, memory: this.#memory, job: this.#job, stackEnd };
      try {
        this.#helpers.push(startHelper(HELPER_SOURCE, setup));
      } catch {
        // No more threads are allowed. Jobs run on those there are, with the same result.
      }
    }
    return this.#helpers;
  }

  run(exports: Exports, workers: number, tasks: number, task: number, closure: number): void {
    const job = this.#job;
    const vacancies = Math.min(workers - 1, this.grow(workers - 1).length);
    job[TASKS] = tasks;
    job[TASK] = task;
    job[CLOSURE] = closure;
    job[PAGES] = this.#memory.buffer.byteLength / PAGE_BYTES;
    job[NEXT_TASK] = job[FINISHED] = job[HAS_FAILED] = 0;
    Atomics.store(job, VACANCIES, vacancies);
    Atomics.notify(job, VACANCIES, vacancies);
    try {
      work(job, exports, 0);
    } finally {
      const taken = vacancies - Atomics.exchange(job, VACANCIES, 0);
      // A page's own thread may not sleep.
      for (let finished; (finished = Atomics.load(job, FINISHED)) < taken;)
        if (!changesSoon(job, FINISHED, finished) && isNode) Atomics.wait(job, FINISHED, finished);
    }
    if (job[HAS_FAILED]) throw new WebAssembly.RuntimeError('a kernel failed on a helper thread');
  }

  stop(): void {
    stopAll(this.#helpers);
  }
}
