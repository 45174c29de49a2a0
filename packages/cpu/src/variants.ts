/**
 * Backends that force each instruction set and each method of the kernels, for tests. This entry is unstable.
 * @module
 */
import { instructionSets, openNative } from '#platform';
import type { Backend } from '@loglik/core';
import { createBackend } from '@loglik/core/backend';
import type { Engine } from './device/engine.js';
import { openWasm } from './device/wasm/engine.js';
import { createDriver } from './driver.js';
import type { Tuning } from './tuning.js';

export interface Variant {
  name: string;
  /** `threads` replaces the variant's own count, and may exceed the processors. */
  create(threads?: number): Promise<Backend>;
}

/** Short tasks split even a small call among the threads. */
const METHODS: Record<string, { threads: number; tuning: Partial<Tuning> }> = {
  default: { threads: 1, tuning: {} },
  'rows, small blocks': {
    threads: 3,
    tuning: {
      taskNanoseconds: 50,
      rowVectors: 0,
      tileBytes: 8,
      latticeBytes: 0,
      pieceBytes: 200,
      streamBytes: 0,
      laneOrder: 0,
      thinColumns: -1,
      blockOrder: 1,
      chunkBytes: 2048,
    },
  },
  'lanes, small tiles': {
    threads: 2,
    tuning: {
      taskNanoseconds: 500,
      rowVectors: Infinity,
      tileBytes: 64,
      laneOrder: 560,
      thinColumns: 40,
      chunkBytes: 16_384,
      fusedColumns: 0,
    },
  },
};

function variantsOf(engine: string, open: (threads: number) => Engine | Promise<Engine>): Variant[] {
  return Object.entries(METHODS).map(([method, { threads, tuning }]) => ({
    name: `${engine}: ${method}`,
    create: async (count = threads) => createBackend(createDriver(await open(count), tuning)),
  }));
}

export const variants: Variant[] = [
  ...instructionSets.flatMap((instructionSet) =>
    variantsOf(`native ${instructionSet}`, (threads) =>
      openNative({ instructionSet, threads, oversubscribe: true }),
    ),
  ),
  ...variantsOf('wasm', (threads) => openWasm({ threads, oversubscribe: true })),
];
