// The one clock of loglik and its JavaScript peers. python/timing.py is the same, step for step.
import type { BackendName } from './workload.js';

export interface Timing {
  /** For each call, with the device's queue kept full. */
  microseconds: number;
  /** The part of that before the call returns. */
  hostMicroseconds: number;
}

/** A call, and how to wait until the device has finished it. */
export interface Subject {
  call(): void;
  sync(): Promise<unknown> | void;
}

/** In milliseconds. */
type Now = () => number;
const systemNow: Now = () => performance.now();

const ROUNDS = 5;
const FEWEST_ROUNDS = 3;
/** A slow call may take this many times the budget to reach the fewest rounds. */
const OVERRUN = 8;
/** Fewer than fill a GPU's launch queue, which would make the host wait. */
const MAX_CALLS = 400;

export function median(values: readonly number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1]! + sorted[sorted.length >> 1]!) / 2;
}

export const medianTiming = (rounds: readonly Timing[]): Timing => ({
  microseconds: median(rounds.map((round) => round.microseconds)),
  hostMicroseconds: median(rounds.map((round) => round.hostMicroseconds)),
});

export async function runRound({ call, sync }: Subject, calls: number, now = systemNow): Promise<Timing> {
  const start = now();
  for (let i = 0; i < calls; i++) call();
  const queued = now();
  await sync();
  return {
    microseconds: ((now() - start) * 1e3) / calls,
    hostMicroseconds: ((queued - start) * 1e3) / calls,
  };
}

/** Runs rounds that are not counted, and gives the number of calls that last `roundSeconds`. */
export async function warmUp(
  subject: Subject,
  seconds: number,
  roundSeconds: number,
  now = systemNow,
): Promise<number> {
  const begin = now();
  let calls = 1;
  do {
    const { microseconds } = await runRound(subject, calls, now);
    calls = Math.min(MAX_CALLS, Math.ceil((roundSeconds * 1e6) / microseconds));
  } while (now() - begin < seconds * 1e3);
  return calls;
}

/** The median of the rounds that fit in `seconds`, after a warm-up of a fifth of that, or of `wakingSeconds`. */
export async function time(
  subject: Subject,
  seconds: number,
  wakingSeconds = 0,
  now = systemNow,
): Promise<Timing> {
  const calls = await warmUp(subject, Math.max(seconds / ROUNDS, wakingSeconds), seconds / ROUNDS, now);
  const rounds: Timing[] = [];
  const begin = now();
  do rounds.push(await runRound(subject, calls, now));
  while (now() - begin < seconds * 1e3 * (rounds.length < FEWEST_ROUNDS ? OVERRUN : 1));
  return medianTiming(rounds);
}

/** Through Dawn, a GPU that has waited this long for uploads or shaders runs several times slower for a while. */
const IDLE_MILLISECONDS = 400;
const WAKING_SECONDS = 0.5;

/** How long to warm up a device that has had little to do since the time `busyUntil`. */
export function wakingSecondsOf(backend: BackendName | (string & {}), busyUntil: number): number {
  return backend === 'webgpu' && performance.now() - busyUntil > IDLE_MILLISECONDS ? WAKING_SECONDS : 0;
}
