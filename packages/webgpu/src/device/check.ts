import { LoglikError } from '@loglik/core';

/** The verdict on some WebGPU calls, which the device gives only later. */
export class Check {
  error: LoglikError | undefined;
  /** Once it has failed: the checks of calls that did. That is itself, unless it joins others. */
  causes: readonly Check[] = [];
  isPending = true;
  readonly settled: Promise<void>;

  constructor(verdict: Promise<LoglikError | readonly Check[] | undefined>) {
    this.settled = verdict.then((outcome) => {
      this.causes = outcome instanceof LoglikError ? [this] : (outcome ?? []);
      this.error = outcome instanceof LoglikError ? outcome : this.causes[0]?.error;
      this.isPending = false;
    });
  }

  get hasPassed(): boolean {
    return !this.isPending && !this.error;
  }
}

const MAX_LISTED = 32;

async function causesOf(checks: readonly Check[]): Promise<Check[]> {
  await Promise.all(checks.map(({ settled }) => settled));
  return [...new Set(checks.flatMap(({ causes }) => causes))].slice(0, 2 * MAX_LISTED);
}

/** The checks that can still spoil a result. Long lists are joined, so that a chain of ops holds bounded memory. */
export function stillOpen(checks: Iterable<Check>): Check[] {
  const open = [...checks].filter((check) => !check.hasPassed);
  return open.length > MAX_LISTED ? [new Check(causesOf(open))] : open;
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

  /**
   * Runs `calls` inside error scopes. The first of `filters` that catches something gives the verdict, which is
   * worded as that kind of error unless `blame` names another.
   */
  watch<T>(filters: readonly GPUErrorFilter[], calls: () => T, blame?: GPUErrorFilter): [T, Check] {
    for (const filter of filters.toReversed()) this.#device.pushErrorScope(filter);
    let result: T;
    let verdicts: Promise<LoglikError | undefined>[];
    try {
      result = calls();
    } finally {
      verdicts = filters.map((filter) => this.#popScope(blame ?? filter));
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
    const causes = await causesOf(checks);
    for (const cause of causes) if (this.#unreported.delete(cause)) this.#failures--;
    return causes[0]?.error;
  }

  #popScope(filter: GPUErrorFilter): Promise<LoglikError | undefined> {
    const [code, summary] = FAILURES[filter];
    return this.#device.popErrorScope().then(
      (cause) => (cause ? new LoglikError(code, `${summary}: ${cause.message}`, { cause }) : undefined),
      (cause: unknown) => this.lost ?? deviceLost(String(cause)),
    );
  }
}
