import { LoglikError } from '@loglik/core';

/** The verdict on some WebGPU calls, which the device gives only later. */
export class Check {
  error: LoglikError | undefined;
  isPending = true;
  readonly settled: Promise<void>;

  constructor(verdict: Promise<LoglikError | undefined>) {
    this.settled = verdict.then((error) => {
      this.error = error;
      this.isPending = false;
    });
  }

  get hasPassed(): boolean {
    return !this.isPending && !this.error;
  }
}

export async function firstError(checks: readonly Check[]): Promise<LoglikError | undefined> {
  for (const check of checks) {
    await check.settled;
    if (check.error) return check.error;
  }
  return undefined;
}

const MAX_LISTED = 32;

/** The checks that can still spoil a result. Long lists are joined, so that a chain of ops holds bounded memory. */
export function stillOpen(checks: Iterable<Check>): Check[] {
  const open = [...checks].filter((check) => !check.hasPassed);
  return open.length > MAX_LISTED ? [new Check(firstError(open))] : open;
}

interface Loss {
  error?: LoglikError;
}

// One listener a device, which holds no backend: a borrowed device can outlive many of them.
const losses = new WeakMap<GPUDevice, Loss>();

export function deviceLost(detail: string): LoglikError {
  return new LoglikError(
    'DEVICE_LOST',
    `the WebGPU device was lost (${detail}), and its tensors with it; create a new backend`,
  );
}

function watchForLoss(device: GPUDevice): Loss {
  const loss: Loss = {};
  losses.set(device, loss);
  void device.lost.then(({ reason, message }) => (loss.error = deviceLost(message || reason)));
  return loss;
}

const FAILURES = {
  'out-of-memory': ['OUT_OF_MEMORY', 'the GPU is out of memory; dispose tensors or use smaller ones'],
  validation: [
    'INVALID_ARGUMENT',
    'WebGPU refused the work; a shared buffer may be destroyed, mapped or of another device',
  ],
  internal: ['UNSUPPORTED', 'the GPU driver could not build a kernel'],
} as const;

/** Turns a device's error scopes and its loss into `LoglikError`s. */
export class Monitor {
  readonly #device: GPUDevice;
  readonly #loss: Loss;
  /** In the order of the calls: those that are pending, and the oldest failures that nothing has reported. */
  readonly #unreported = new Set<Check>();
  #failures = 0;

  constructor(device: GPUDevice) {
    this.#device = device;
    this.#loss = losses.get(device) ?? watchForLoss(device);
  }

  get lost(): LoglikError | undefined {
    return this.#loss.error;
  }

  throwIfLost(): void {
    if (this.#loss.error) throw this.#loss.error;
  }

  /** Runs `calls` inside error scopes. The first of `filters` that catches something gives the verdict. */
  watch<T>(filters: readonly GPUErrorFilter[], calls: () => T): [T, Check] {
    for (const filter of filters.toReversed()) this.#device.pushErrorScope(filter);
    let result: T;
    let verdicts: Promise<LoglikError | undefined>[];
    try {
      result = calls();
    } finally {
      verdicts = filters.map((filter) => this.#popScope(filter));
    }
    const check = new Check(Promise.all(verdicts).then((errors) => errors.find(Boolean)));
    this.#unreported.add(check);
    void check.settled.then(() => {
      if (!check.error || this.#failures >= MAX_LISTED) this.#unreported.delete(check);
      else this.#failures++;
    });
    return [result, check];
  }

  /** The first failure among `checks`, which then count as reported. */
  async report(checks: readonly Check[] = [...this.#unreported]): Promise<LoglikError | undefined> {
    let first: LoglikError | undefined;
    for (const check of checks) {
      await check.settled;
      first ??= check.error;
      if (check.error && this.#unreported.delete(check)) this.#failures--;
    }
    return first;
  }

  #popScope(filter: GPUErrorFilter): Promise<LoglikError | undefined> {
    const [code, summary] = FAILURES[filter];
    return this.#device.popErrorScope().then(
      (cause) => (cause ? new LoglikError(code, `${summary}: ${cause.message}`, { cause }) : undefined),
      (cause: unknown) => this.lost ?? deviceLost(String(cause)),
    );
  }
}
