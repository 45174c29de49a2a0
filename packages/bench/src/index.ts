/**
 * The part of the benchmark that runs in a browser, and the types of its records.
 * @module
 */
import type { Backend } from '@loglik/core';
import { costOf } from './floor.js';
import { Stopwatch } from './measure.js';
import { SHORT_SUITE } from './suites.js';
import { nameOf } from './workload.js';

export type { Ceilings } from './ceilings.js';
export type { BenchmarkRecord, FitRecord, Row } from './record.js';
export { nameOf };

export interface ShortResult {
  /** The op, shape and dtype. */
  name: string;
  group: string;
  microseconds: number;
  /** The fewest bytes that the op must move, or flops that it must do, over its time. */
  rate: number;
  unit: 'GB/s' | 'GFLOP/s';
  /** How many workloads are finished with this one, and how many there are. */
  done: number;
  total: number;
}

/** Times six small workloads in about two seconds, and yields each result as it comes. */
export async function* shortBenchmark(k: Backend): AsyncGenerator<ShortResult> {
  const stopwatch = new Stopwatch(k, 0.2);
  for (const [i, workload] of SHORT_SUITE.entries()) {
    // Lets a page paint between workloads.
    await new Promise((resolve) => setTimeout(resolve));
    const { microseconds } = await stopwatch.measure(workload);
    const { bytes, flops } = costOf(workload);
    yield {
      name: nameOf(workload),
      group: workload.group,
      microseconds,
      rate: (flops || bytes) / microseconds / 1e3,
      unit: flops ? 'GFLOP/s' : 'GB/s',
      done: i + 1,
      total: SHORT_SUITE.length,
    };
  }
}
