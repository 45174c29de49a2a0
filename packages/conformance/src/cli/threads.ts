import { once } from 'node:events';
import { availableParallelism } from 'node:os';
import { Worker, isMainThread, parentPort, workerData } from 'node:worker_threads';
import type { Tier } from '../cases/case.js';
import { expect } from '../problems.js';
import type { Report } from '../report.js';
import { conclude, openAvailable, openOne, runSuites, type Progress } from '../run.js';
import { SUITES } from '../suites.js';
import { loadTarget } from './load-backend.js';

export interface Job {
  backend: string;
  variants: boolean;
  tier: Tier;
  filter: string;
}

/** What the threads share: a flag for each suite, which is set by the thread that takes it, and the cases done. */
interface Work extends Job {
  claims: Int32Array;
  done: Int32Array;
}

const PROGRESS_EVERY_MS = 10_000;

export function readThreads(given: string | undefined): number {
  if (given === undefined) return Math.min(8, Math.ceil(availableParallelism() / 2));
  expect(/^[1-9]\d*$/.test(given), `--threads must be a whole number from 1, got ${given}`);
  return Math.min(Number(given), SUITES.length);
}

async function runShare({ backend, variants, tier, filter, claims, done }: Work): Promise<Report[]> {
  const target = await loadTarget(backend);
  let printedAt = Date.now();
  const onProgress = ({ total, name }: Progress): void => {
    const finished = Atomics.add(done, 0, 1) + 1;
    if (Date.now() - printedAt < PROGRESS_EVERY_MS) return;
    printedAt = Date.now();
    console.error(`${finished} of ${total} cases: ${name}`);
  };
  const open = variants ? openAvailable(await target.variants(), !isMainThread) : openOne(target.factory);
  return runSuites(
    open,
    { tier, filter, onProgress },
    (suite) => Atomics.exchange(claims, SUITES.indexOf(suite), 1) === 0,
  );
}

/** The reference takes most of a run's time, so the suites are shared among threads, this one included. */
export async function runOnThreads(job: Job, threads: number): Promise<Report[]> {
  const shared = (length: number): Int32Array => new Int32Array(new SharedArrayBuffer(4 * length));
  const work: Work = { ...job, claims: shared(SUITES.length), done: shared(1) };
  // The command is one file, which is also each worker's.
  const workers = Array.from(
    { length: threads - 1 },
    () => new Worker(new URL(import.meta.url), { workerData: work }),
  );
  const shares = workers.map(async (worker) => (await once(worker, 'message'))[0] as Report[]);
  const parts = await Promise.all([runShare(work), ...shares]).finally(() => work.claims.fill(1));
  expect(
    new Set(parts.map((part) => part.map(({ name }) => name).join())).size === 1,
    'the threads found different variants available',
  );
  return conclude(parts);
}

export async function serveThread(): Promise<void> {
  parentPort!.postMessage(await runShare(workerData as Work));
}
