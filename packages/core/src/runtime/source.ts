import type { Described, HostSource } from '../intake/source.js';
import type { Handle } from './storage.js';

interface TensorSource<M> extends Described {
  readonly handle: Handle<M>;
  readonly data: null;
}

/** An operand of a call, which is a tensor or host data. */
export type Source<M> = TensorSource<M> | HostSource;
