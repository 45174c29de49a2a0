import type { FitOptions } from './options.js';

const MILLISECONDS_BETWEEN_YIELDS = 25;

/** A timer would do too, but a hidden tab holds each one back for a second. */
function nextTask(): Promise<void> {
  return new Promise((resolve) => {
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = () => resolve(port1.close());
    port2.postMessage(null);
  });
}

/** Keeps a long job answerable: it reports progress, lets the event loop run, and stops when aborted. */
export class Pace {
  readonly #options: FitOptions;
  #iteration = 0;
  #lastYield = performance.now();

  constructor(options: FitOptions = {}) {
    this.#options = options;
    options.signal?.throwIfAborted();
  }

  report(value: number): void {
    this.#options.onProgress?.({ iteration: ++this.#iteration, value });
  }

  async breathe(): Promise<void> {
    if (performance.now() - this.#lastYield > MILLISECONDS_BETWEEN_YIELDS) {
      await nextTask();
      this.#lastYield = performance.now();
    }
    this.#options.signal?.throwIfAborted();
  }
}
