import { LoglikError } from '@loglik/core';

/** The limits and thresholds by which kernels choose their variants. */
export interface Tuning {
  /** The invocations that are sure to share a subgroup, or 0 to use none. */
  subgroup: number;
  /** Whether `pack2x16float` rounds to nearest even, subnormals included. */
  packsHalves: boolean;
  /** Whether `exp` of NaN is NaN. */
  expKeepsNan: boolean;
  /** The largest workgroup: a power of two. */
  maxThreads: number;
  sharedBytes: number;
  /** Grids wider than this are folded. */
  gridWidth: number;
  /** The most workgroups of a kernel that loops over its data. It bounds the partial sums. */
  maxGroups: number;
  /** The same for a kernel that does little but move memory, where more of them even out the last wave. */
  maxLightGroups: number;
  /** The most groups of four classes that an invocation keeps in registers. Longer rows are read twice. */
  heldQuads: number;
  /** How many groups of four an invocation takes before a row is given more invocations. */
  quadsPerLane: number;
  /** Rows of up to this many classes, if unaligned, are written through workgroup memory. */
  stagedClasses: number;
  /** `heldQuads` for such rows. */
  stagedQuads: number;
  /** The terms that an invocation adds before a sum is split among workgroups. */
  termsPerLane: number;
  /** Up to this many labels, one workgroup scans them all, which saves a dispatch. */
  singleGroupLabels: number;
  /** The quads of nllLoss's gradient that an invocation writes. Each takes 4 KiB of workgroup memory. */
  gradientQuads: number;
  /** A matrix of up to this many bytes is one invocation's work. */
  tinyMatrixBytes: number;
  /** From a triangle of this many blocks, neighbours write each block's unaligned rows together. */
  spreadBlocks: number;
  /** The largest n that one dispatch factors or inverts. A multiple of 4, as is `panel`. */
  fusedOrder: number;
  /** The largest n whose backwards are one dispatch, with a column to each invocation. At most 64. */
  columnOrder: number;
  /** The width of a step on larger matrices. */
  panel: number;
  /** From this many tiles of 128 × 128 on, a product uses them. */
  wideTiles: number;
  /** A product with few tiles is split into parts of this depth. */
  splitDepth: number;
  /** Up to this many classes, linearCrossEntropy may keep its projection in registers. */
  onePassClasses: number;
  /** The most pairs of CTC states in a strip: a power of two. */
  latticeThreads: number;
  /** The workspace of the steps of CTC and of series, beyond which they go in segments. */
  latticeBytes: number;
  /** Up to this many states, an invocation takes a series of one or two numbers a step. */
  threadStates: number;
  /** The workspace of an op that takes its rows in chunks. */
  chunkBytes: number;
}

export function tuningFor(device: GPUDevice): Tuning {
  const { limits } = device;
  const threads = Math.min(limits.maxComputeInvocationsPerWorkgroup, limits.maxComputeWorkgroupSizeX, 1024);
  if (threads < 256) {
    const rule = `the device allows ${threads} invocations a workgroup, and kernels need the core default of 256`;
    const remedy =
      "raise maxComputeInvocationsPerWorkgroup and maxComputeWorkgroupSizeX in requestDevice's requiredLimits";
    throw new LoglikError('BACKEND_UNAVAILABLE', `${rule}; ${remedy}`, { op: 'createWebGpu' });
  }
  return {
    subgroup: device.features.has('subgroups') ? Math.min(device.adapterInfo?.subgroupMinSize ?? 0, 32) : 0,
    packsHalves: true,
    expKeepsNan: true,
    maxThreads: 2 ** Math.floor(Math.log2(threads)),
    sharedBytes: limits.maxComputeWorkgroupStorageSize,
    gridWidth: limits.maxComputeWorkgroupsPerDimension,
    maxGroups: 2048,
    // A software adapter has few cores, and pays dearly to start a workgroup.
    maxLightGroups: device.adapterInfo?.isFallbackAdapter ? 16 : 8192,
    heldQuads: 8,
    quadsPerLane: 2,
    stagedClasses: 256,
    stagedQuads: 3,
    termsPerLane: 64,
    singleGroupLabels: 4096,
    gradientQuads: 2,
    tinyMatrixBytes: 512,
    spreadBlocks: 256,
    fusedOrder: 176,
    // A software adapter takes many seconds to compile the larger ones.
    columnOrder: device.adapterInfo?.isFallbackAdapter ? 12 : 48,
    panel: 64,
    wideTiles: 256,
    splitDepth: 512,
    onePassClasses: 16,
    latticeThreads: Math.min(2 ** Math.floor(Math.log2(threads)), 512),
    latticeBytes: Math.min(limits.maxStorageBufferBindingSize / 2, 256 << 20),
    threadStates: 4,
    chunkBytes: 64 << 20,
  };
}
