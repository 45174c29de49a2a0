import type { BackendName } from '../workload.js';
import type { Job } from './protocol.js';

export type HostData = Float32Array | Float64Array | Int32Array;

// A method, so that a peer of any array type is a `Peer<unknown>`.
interface Form<T> {
  /** Starts the work on the operands, and returns the results in loglik's order. */
  run(...operands: [T, T, T]): T[];
}

/** Ways to write a workload, by name. */
export type Forms<T> = Record<string, Form<T>['run']>;

/** A JavaScript library, whose arrays have the type `T`. */
export interface Peer<T> {
  /** None if the library cannot express the job. */
  forms(job: Job): Forms<T>;
  upload(data: HostData, shape: number[]): T;
  read(array: T): Promise<ArrayLike<number>>;
  dispose(array: T): void;
  /** Waits for a GPU. */
  sync?(): Promise<unknown>;
}

export type OpenPeer = (backend: BackendName) => Promise<Peer<unknown>>;
