/**
 * Backends that between them take every path of every kernel, for the conformance suite.
 * This entry is unstable: it can change in any release.
 * @module
 */
import type { Backend } from '@loglik/core';
import type { DeviceRequest } from './device/request.js';
import { openBackend } from './open-backend.js';
import type { Tuning } from './tuning.js';

interface Variant {
  name: string;
  create(): Promise<Backend>;
}

function variant(name: string, request: DeviceRequest, overrides?: Partial<Tuning>): Variant {
  return { name, create: () => openBackend({}, request, overrides) };
}

export const variants: Variant[] = [
  variant("the adapter's limits, with subgroups", { highestLimits: true, subgroups: true }),
  variant(
    'default limits, no subgroups',
    { highestLimits: false, subgroups: false },
    { packsHalves: false, expKeepsNan: false },
  ),
  // Small inputs take the paths of large ones: folded grids, looping workgroups, streamed rows, split sums and panels.
  variant(
    'default limits, with subgroups, low thresholds',
    { highestLimits: false, subgroups: true },
    {
      gridWidth: 3,
      maxGroups: 16,
      maxLightGroups: 16,
      heldQuads: 1,
      termsPerLane: 4,
      singleGroupLabels: 0,
      gradientQuads: 1,
      fusedOrder: 4,
      columnOrder: 0,
      panel: 8,
      splitDepth: 8,
      onePassClasses: 4,
      latticeThreads: 32,
      latticeBytes: 4 << 10,
      chunkBytes: 32 << 10,
    },
  ),
  variant(
    "the adapter's limits, no subgroups, wide tiles",
    { highestLimits: true, subgroups: false },
    {
      maxGroups: 2,
      maxLightGroups: 2,
      heldQuads: 2,
      quadsPerLane: 1,
      stagedClasses: 0,
      tinyMatrixBytes: 0,
      spreadBlocks: 0,
      fusedOrder: 16,
      columnOrder: 8,
      panel: 16,
      wideTiles: 1,
      latticeBytes: 4 << 10,
      threadStates: 0,
    },
  ),
];
