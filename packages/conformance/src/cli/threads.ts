import { once } from 'node:events';
import { availableParallelism } from 'node:os';
import { Worker, isMainThread, parentPort, workerData } from 'node:worker_threads';
import type { Tier } from '../cases/case.js';
import { expect } from '../problems.js';
import type { Report } from '../report.js';
import { conclude, openAvailable, openOne, runSuites, type Progress } from '../run.js';
import { loadTarget } from './load-backend.js';

export interface Job {
  backend: string;
  variants: boolean;
  tier: Tier;
  filter: string;
}

/** What the threads share: how many batches of cases have been taken, and how many cases are done. */
interface Work extends Job {
  taken: Int32Array;
  done: Int32Array;
}

const PROGRESS_EVERY_MS = 10_000;
/** Neighbouring cases tend to use the same kernels, which each thread's backends load or compile for themselves. */
const CASES_PER_BATCH = 48;
const MOST_THREADS = 16;

export function readThreads(given: string | undefined): number {
  if (given === undefined) return Math.min(8, Math.ceil(availableParallelism() / 2));
  expect(/^[1-9]\d*$/.test(given), `--threads must be a whole number from 1, got ${given}`);
  return Math.min(Number(given), MOST_THREADS);
}

async function runShare({ backend, variants, tier, filter, taken, done }: Work): Promise<Report[]> {
  const target = await loadTarget(backend);
  let printedAt = Date.now();
  const onProgress = ({ total, name }: Progress): void => {
    const finished = Atomics.add(done, 0, 1) + 1;
    if (Date.now() - printedAt < PROGRESS_EVERY_MS) return;
    printedAt = Date.now();
    console.error(`${finished} of ${total} cases: ${name}`);
  };
  const open = variants ? openAvailable(await target.variants(), !isMainThread) : openOne(target.factory);
  let batch = -1;
  const claim = (index: number): boolean => {
    const wanted = Math.floor(index / CASES_PER_BATCH);
    if (batch < wanted) batch = Atomics.add(taken, 0, 1);
    return batch === wanted;
  };
  return runSuites(open, { tier, filter, onProgress }, claim);
}

/** The reference takes most of a run's time, so the cases are shared among threads, this one included. */
export async function runOnThreads(job: Job, threads: number): Promise<Report[]> {
  const { mayLack } = await loadTarget(job.backend);
  const counter = (): Int32Array => new Int32Array(new SharedArrayBuffer(4));
  const work: Work = { ...job, taken: counter(), done: counter() };
  // The command is one file, which is also each worker's.
  const workers = Array.from(
    { length: threads - 1 },
    () => new Worker(new URL(import.meta.url), { workerData: work }),
  );
  const shares = workers.map(async (worker) => (await once(worker, 'message'))[0] as Report[]);
  // If one thread fails, the others find no batch left.
  const parts = await Promise.all([runShare(work), ...shares]).finally(() =>
    Atomics.store(work.taken, 0, 2 ** 30),
  );
  expect(
    new Set(parts.map((part) => part.map(({ name }) => name).join())).size === 1,
    'the threads found different variants available',
  );
  return conclude(parts, { mayLack });
}

export async function serveThread(): Promise<void> {
  parentPort!.postMessage(await runShare(workerData as Work));
}
