// Times this build beside another, in alternating rounds, so that whatever else the machine does falls on both.
import type { PreparedWorkload, Stopwatch } from './measure.js';
import type { Row } from './record.js';
import type { Report } from './report.js';
import { isStopped } from './stop.js';
import { type Subject, type Timing, medianTiming, runRound, wakingSecondsOf, warmUp } from './timing.js';
import { type BackendName, type Workload, nameOf } from './workload.js';

const OTHER_BUILD = 'other build';
const SLOWER_RATIO = 1.03;

const ROUNDS = 10;
const FEWEST_ROUNDS = 4;
/** Where operands lie in memory can be worth a few percent, so each attempt has its own. */
const ATTEMPTS = 3;

export interface TimingPair {
  ours: Timing;
  theirs: Timing;
}

const ratioOf = ({ ours, theirs }: TimingPair): number => ours.microseconds / theirs.microseconds;

/** By their ratios, which hold still while the machine's speed drifts. */
function medianPair(pairs: readonly TimingPair[]): TimingPair {
  const sorted = pairs.toSorted((a, b) => ratioOf(a) - ratioOf(b));
  const middle = sorted.slice((sorted.length - 1) >> 1, (sorted.length >> 1) + 1);
  return {
    ours: medianTiming(middle.map(({ ours }) => ours)),
    theirs: medianTiming(middle.map(({ theirs }) => theirs)),
  };
}

/** Each gets about `seconds`. The one that goes first changes every round. */
export async function timeAlternately(
  ours: Subject,
  theirs: Subject,
  seconds: number,
  wakingSeconds = 0,
  now = (): number => performance.now(),
): Promise<TimingPair> {
  const roundSeconds = seconds / ROUNDS;
  const ourCalls = await warmUp(ours, Math.max(2 * roundSeconds, wakingSeconds), roundSeconds, now);
  const theirCalls = await warmUp(theirs, 2 * roundSeconds, roundSeconds, now);
  // A round's one wait is shared among its calls, so both make as many.
  const calls = Math.min(ourCalls, theirCalls);

  const run = (subject: Subject): Promise<Timing> => runRound(subject, calls, now);
  const pairs: TimingPair[] = [];
  const begin = now();
  while (pairs.length < FEWEST_ROUNDS || now() - begin < 2e3 * seconds) {
    pairs.push({ ours: await run(ours), theirs: await run(theirs) });
    pairs.push({ theirs: await run(theirs), ours: await run(ours) });
  }
  return medianPair(pairs);
}

/** A workload that looks slower is timed twice more, and its middle attempt counts. */
export async function confirmSlowness(attempt: () => Promise<TimingPair>): Promise<TimingPair> {
  const attempts = [await attempt()];
  if (ratioOf(attempts[0]!) > SLOWER_RATIO) while (attempts.length < ATTEMPTS) attempts.push(await attempt());
  return medianPair(attempts);
}

const isSlower = (row: Row): boolean => row.microseconds > SLOWER_RATIO * row.peers[OTHER_BUILD]!;

class OtherBuildError extends Error {}

export async function compareBuilds(
  builds: { ours: Stopwatch; theirs: Stopwatch },
  workloads: readonly Workload[],
  { backend, seconds, stop }: { backend: BackendName; seconds: number; stop: AbortSignal },
  report: Report,
): Promise<{ rows: Row[]; failures: number }> {
  let busyUntil = -Infinity;
  async function attempt(workload: Workload): Promise<TimingPair> {
    const theirs = await builds.theirs.prepare(workload).catch((error: Error) => {
      throw new OtherBuildError(error.message);
    });
    let ours: PreparedWorkload | undefined;
    try {
      ours = await builds.ours.prepare(workload);
      const pair = await timeAlternately(ours, theirs, seconds, wakingSecondsOf(backend, busyUntil));
      busyUntil = performance.now();
      return pair;
    } finally {
      ours?.dispose();
      theirs.dispose();
    }
  }

  const rows: Row[] = [];
  let failures = 0;
  for (const workload of workloads) {
    if (await isStopped(stop)) {
      report.note(`The run was cut short before ${nameOf(workload)}.`);
      break;
    }
    report.progress(`Timing ${nameOf(workload)}`);
    try {
      const { ours, theirs } = await confirmSlowness(() => attempt(workload));
      const row = { ...workload, ...ours, floor: null, peers: { [OTHER_BUILD]: theirs.microseconds } };
      rows.push(row);
      report.change(row, theirs.microseconds, isSlower(row));
    } catch (error) {
      const isTheirs = error instanceof OtherBuildError;
      if (!isTheirs) failures++;
      report.note(
        `${isTheirs ? `The ${OTHER_BUILD} cannot run` : 'loglik failed on'} ${nameOf(workload)}: ${(error as Error).message}`,
      );
    }
  }
  if (rows.length === 0) throw new Error('There is no workload that both builds can run.');

  const slower = rows.filter(isSlower);
  const percent = Math.round(100 * (SLOWER_RATIO - 1));
  report.line(
    `\n${slower.length} of ${rows.length} workloads are over ${percent}% slower than in the ${OTHER_BUILD}.`,
  );
  for (const row of slower) report.change(row, row.peers[OTHER_BUILD]!, true);
  return { rows, failures: failures + slower.length };
}
