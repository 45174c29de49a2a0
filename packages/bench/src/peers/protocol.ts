// Each library runs in a process of its own, in Python or Node, so that it shares no memory, threads or crashes.
// The process reads a `Request` line, prepares, writes a `Ready` line, waits for one more line, and then writes
// an `Outcome` line for each job. Processes prepare at the same time, and are timed one after another.
import type { OperandSpec } from '../operands.js';
import type { Samples } from '../samples.js';
import type { BackendName, Workload } from '../workload.js';

export const PYTHON_LIBRARIES = ['torch', 'torchCompile', 'jax'] as const;
/** `platform` is no peer: it times the bare copy and fill of WebGPU or of typed arrays. */
export const NODE_LIBRARIES = ['tfjs', 'jax-js', 'numpy-ts', 'ml-matrix', 'platform'] as const;
export type NodeLibrary = (typeof NODE_LIBRARIES)[number];
export type Library = (typeof PYTHON_LIBRARIES)[number] | NodeLibrary;

export interface Job extends Workload {
  name: string;
  /** Its module in python/ops is this in snake case. */
  family: string;
  operands: OperandSpec[];
  measuresMemory: boolean;
  /** Whether a GPU's time includes the host's, instead of being the sum of its kernels. */
  withHostTime: boolean;
}

export interface Request {
  peer: Library;
  backend: BackendName;
  seconds: number;
  /** As many as loglik has. */
  threads: number;
  withSamples: boolean;
  jobs: Job[];
}

export type Ready = { versions: Record<string, string> } | { unavailable: string };

/** One way to write a workload in a library. */
export type FormTiming = { peer: string; form: string } & (
  { microseconds: number; samples: Samples; peakBytes?: number } | { error: string }
);

export interface Outcome {
  name: string;
  timings: FormTiming[];
}
