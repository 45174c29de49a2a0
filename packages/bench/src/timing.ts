export interface Timing {
  /** For each call, with the device's queue kept full. */
  microseconds: number;
  /** The part of that before the call returns. */
  hostMicroseconds: number;
}

const ROUNDS = 5;
/** Fewer than fill a GPU's launch queue, which would make the host wait. */
const MAX_CALLS = 400;

/** Runs rounds of calls for about `seconds`, and gives the fastest: other work on the machine only ever adds time. */
export async function time(
  call: () => void,
  sync: () => Promise<unknown> | void,
  seconds: number,
): Promise<Timing> {
  call();
  await sync();

  const best = { microseconds: Infinity, hostMicroseconds: Infinity };
  const budget = seconds * 1e3;
  const begin = performance.now();
  for (let round = 1, calls = 1; ; round++) {
    const start = performance.now();
    for (let i = 0; i < calls; i++) call();
    const queued = performance.now();
    await sync();
    const end = performance.now();

    // A browser's coarse clock can read 0 over a short round.
    if (end - start >= Math.min(1, budget / ROUNDS / 2) || calls === MAX_CALLS) {
      best.microseconds = Math.min(best.microseconds, ((end - start) * 1e3) / calls);
      best.hostMicroseconds = Math.min(best.hostMicroseconds, ((queued - start) * 1e3) / calls);
      if (end - begin > budget * (round < 3 ? 4 : 1)) return best;
    }
    calls = Math.min(MAX_CALLS, Math.ceil((calls * budget) / ROUNDS / (end - start)));
  }
}
