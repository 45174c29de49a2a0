// A long run that is interrupted ends in order, and keeps what it has measured.
import { setImmediate } from 'node:timers/promises';

/** A second signal of the same kind ends the process as usual. */
export function stopOnSignals(): AbortSignal {
  const controller = new AbortController();
  for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => controller.abort());
  return controller.signal;
}

/** Lets the event loop run first, since a signal arrives only through it. */
export async function isStopped(stop: AbortSignal): Promise<boolean> {
  await setImmediate();
  return stop.aborted;
}
