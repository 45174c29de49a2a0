// What the caller and its helper threads share. It follows addon/thread-pool.cc.

/** What addon/wasm.cc exports. */
export interface Exports {
  __stack_pointer: WebAssembly.Global;
  mailbox(): number;
  run(threads: number): number;
  runTask(task: number, closure: number, index: number, worker: number): void;
}

/** The first message to a helper, and the only one. */
export interface HelperSetup {
  module: WebAssembly.Module;
  memory: WebAssembly.Memory;
  job: Int32Array;
  stackEnd: number;
}

/** A thread, as a platform starts it. */
export interface Helper {
  /** Rejects if it could not start. */
  ready?: Promise<void>;
  stop(): void;
}

// The words of a job. Those that threads contend for have a cache line each.
/** How many more helpers the job wants. Filling a vacancy gives the helper its number. */
export const VACANCIES = 0;
export const FINISHED = 16;
export const NEXT_TASK = 32;
export const TASKS = 48;
export const TASK = 49;
export const CLOSURE = 50;
export const PAGES = 51;
export const HAS_FAILED = 52;
export const JOB_BYTES = 256;

/** About 100 µs: long enough to bridge the steps of an op, or two ops in a loop. */
const SPINS = 10_000;

/** Whether the word stopped being `value` soon enough that there is no need to sleep. */
export function changesSoon(job: Int32Array, word: number, value: number): boolean {
  for (let spin = 0; spin < SPINS; spin++) if (Atomics.load(job, word) !== value) return true;
  return false;
}

export function work(job: Int32Array, { runTask }: Exports, worker: number): void {
  const tasks = job[TASKS]!;
  for (let index; (index = Atomics.add(job, NEXT_TASK, 1)) < tasks;)
    runTask(job[TASK]!, job[CLOSURE]!, index, worker);
}
