/**
 * Backends that between them force every kernel, for the conformance suite. Unstable: it can change in any release.
 * @module
 */
import { type CudaBackend, openCuda } from './create.js';
import { DEFAULT_TUNING, type Tuning } from './tuning.js';

export function createTuned(overrides: Partial<Tuning>): Promise<CudaBackend> {
  return openCuda(undefined, { ...DEFAULT_TUNING, ...overrides });
}

const OVERRIDES: Readonly<Record<string, Partial<Tuning>>> = {
  default: {},
  'few blocks, rounds, small tiles': {
    maxLossBlocks: 8,
    maxLabelsCountedInBlock: 0,
    minNllPlane: 1,
    maxFewClasses: 0,
    minLongRow: Infinity,
    walkBytes: 16,
    maxTileBytes: 2048,
    minFocalBlocks: 1,
    minGaussianSplit: 1,
    maxSmallMatrix: 0,
    maxPackedMatrix: 0,
    minLargeTile: Infinity,
    maxVectorSolves: 8,
    maxDirectProduct: 0,
    minSplitDepth: 16,
  },
  'clusters, large tiles': {
    overlapsLaunches: false,
    maxLossBlocks: 64,
    nllPieceBytes: 512,
    minSparseNllBytes: 0,
    maxFewClasses: 0,
    minLongRow: 0,
    packsPerThread: 2,
    longRowBytes: 512,
    maxLongRowBytes: 8192,
    tileThreads: 64,
    maxSmallMatrix: 0,
    maxPackedMatrix: 0,
    minLargeTile: 0,
    maxVectorSolves: 0,
    maxDirectProduct: 4096,
    minSplitDepth: 16,
  },
  'packed matrices, composed gradients': {
    maxSmallMatrix: 0,
    maxLossBlocks: 3,
    minFocalBlocks: 0,
    minSparseNllBytes: Infinity,
  },
  sm_80: { capability: 80 },
  sm_75: { capability: 75 },
};

export const variants: { name: string; create(): Promise<CudaBackend> }[] = Object.entries(OVERRIDES).map(
  ([name, overrides]) => ({ name, create: () => createTuned(overrides) }),
);
