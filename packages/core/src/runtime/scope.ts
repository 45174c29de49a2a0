import { describe, invalidArgument, isThenable } from '../errors.js';
import { isReadPromise } from './read.js';
import { DeviceTensor } from './tensor.js';

interface Frame<M> {
  tensors: DeviceTensor<M>[];
  /** The length at which disposed tensors are next swept out, so that a long loop in one scope stays flat. */
  sweepAt: number;
}

const FIRST_SWEEP = 1024;

/** Every object that can be reached from `root` through arrays, maps, sets and own properties. */
function reachable(root: object): Set<unknown> {
  const found = new Set<unknown>([root]);
  for (const value of found) {
    if (DeviceTensor.handleOf(value) || ArrayBuffer.isView(value)) continue;
    const members =
      value instanceof Map || value instanceof Set ? value.values() : Object.values(value as object);
    for (const member of members) if (typeof member === 'object' && member !== null) found.add(member);
  }
  return found;
}

function refuseAsync(): never {
  throw invalidArgument('scope', 'fn must be synchronous; return tensors or their reads, and await outside');
}

export class Scopes<M> {
  readonly #frames: Frame<M>[] = [];
  #recent: DeviceTensor<M>[] = [];
  #isSweepQueued = false;
  readonly #onUnscoped: (tensor: DeviceTensor<M>) => void;

  constructor(onUnscoped: (tensor: DeviceTensor<M>) => void) {
    this.#onUnscoped = onUnscoped;
  }

  adopt(tensor: DeviceTensor<M>): void {
    const frame = this.#frames.at(-1);
    if (!frame) return this.#hold(tensor);
    if (frame.tensors.push(tensor) < frame.sweepAt) return;
    frame.tensors = frame.tensors.filter((each) => !DeviceTensor.handleOf(each)!.disposed);
    frame.sweepAt = FIRST_SWEEP + 2 * frame.tensors.length;
  }

  /** Most tensors are disposed at once, so those outside scopes are reported late, and only if they still live. */
  #hold(tensor: DeviceTensor<M>): void {
    if (this.#recent.push(tensor) >= FIRST_SWEEP) this.#sweepRecent();
    if (this.#isSweepQueued) return;
    this.#isSweepQueued = true;
    void Promise.resolve().then(() => {
      this.#isSweepQueued = false;
      this.#sweepRecent();
    });
  }

  #sweepRecent(): void {
    for (const tensor of this.#recent) if (!DeviceTensor.handleOf(tensor)!.disposed) this.#onUnscoped(tensor);
    this.#recent = [];
  }

  run<T>(fn: () => T): T {
    if (typeof fn !== 'function')
      throw invalidArgument('scope', `fn must be a function, got ${describe(fn)}`);
    if ((fn as { [Symbol.toStringTag]?: string })[Symbol.toStringTag]?.startsWith('Async')) refuseAsync();
    const frame: Frame<M> = { tensors: [], sweepAt: FIRST_SWEEP };
    let returned: Set<unknown> | undefined;
    this.#frames.push(frame);
    try {
      const result = fn();
      if (typeof result !== 'object' || result === null) return result;
      if (isThenable(result) && !isReadPromise(result)) {
        // The caller never gets the promise, so could not handle its rejection.
        Promise.resolve(result).catch(() => {});
        refuseAsync();
      }
      returned = reachable(result);
      return result;
    } finally {
      this.#frames.pop();
      for (const tensor of frame.tensors) {
        const handle = DeviceTensor.handleOf<M>(tensor)!;
        if (!returned?.has(tensor)) handle.runtime.release(handle);
        else if (!handle.disposed) this.adopt(tensor);
      }
    }
  }
}
