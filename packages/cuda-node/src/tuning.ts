export type BlockTileName = 'large' | 'narrow' | 'medium' | 'small' | 'thin';
export type ProductTileName = BlockTileName | `warpgroups${64 | 192 | 256}`;

/** The thresholds that choose among kernels. */
export interface Tuning {
  /** Uses the kernels of at most this architecture, and no feature of a later one. */
  readonly capability: number;
  /** Lets a launch be scheduled while the kernel before it drains. Needs sm_90. */
  readonly overlapsLaunches: boolean;
  /** The most blocks of a loss's grid. Each leaves one partial sum. */
  readonly maxLossBlocks: number;
  /** Up to this many labels, each block counts the mean's divisor itself. */
  readonly maxLabelsCountedInBlock: number;
  /** From this inner size on, which is at most 256, NLL's gradient is written plane by plane. */
  readonly minNllPlane: number;
  /** The most bytes of NLL's gradient that a block takes at once. At least 512. */
  readonly nllPieceBytes: number;
  /** Lets NLL's gradient alone, of aligned rows, have its own kernels. */
  readonly usesNllRows: boolean;
  /** From this many bytes fetched on, NLL's forward keeps its input out of L2, and has a launch to itself. */
  readonly minStreamedNllBytes: number;
  /** @deprecated It has no effect. */
  readonly minSparseNllBytes?: number;
  /** Up to this many classes, which is at most 8, a thread holds a row, or a position of a plane, in registers. */
  readonly maxFewClasses: number;
  /** From this many classes on, contiguous rows go to the long-row kernels. */
  readonly minLongRow: number;
  /** The packs of a long row that a thread aims to hold. */
  readonly packsPerThread: number;
  /** The shared memory of a long row's block beyond which the row is split over a cluster. */
  readonly longRowBytes: number;
  /** The shared memory beyond which a long row goes in rounds, and a strip of unaligned planes is not widened. */
  readonly maxLongRowBytes: number;
  readonly tileThreads: number;
  /** The bytes of a position that one thread of a tile aims to walk. */
  readonly walkBytes: number;
  /** The shared memory beyond which a tile's classes go in rounds. */
  readonly maxTileBytes: number;
  /** Up to this many classes, which is at most 20, linearCrossEntropy is one pass over its input. */
  readonly maxFusedClasses: number;
  /** The most rows in a tile of that pass: a power of two. */
  readonly maxFusedRows: number;
  /** With more classes, the workspace of a chunk of rows, apart from that of its products. */
  readonly logitChunkBytes: number;
  /** From so many bytes of a chunk's input on, it is copied only if a row is skipped. */
  readonly minSparedCopyBytes: number;
  /** Up to this many classes, a thread of scoreTokens takes a whole row. */
  readonly maxShortScoredRow: number;
  /** Longer rows are cut until each multiprocessor has this many warps. */
  readonly scoreWarps: number;
  /** The most pairs of CTC states in a strip: a multiple of 32, up to 512. */
  readonly latticeThreads: number;
  /** The workspace of CTC's steps, beyond which they go in segments. */
  readonly latticeBytes: number;
  /** Up to this many states, which is at most 4, a thread takes a series of one or two numbers a step. */
  readonly maxThreadStates: number;
  /** Up to this many, which is at most 16, a warp takes a series of one number a step. */
  readonly maxWarpStates: number;
  /** The shared memory beyond which a series' matrices lie in device memory. */
  readonly maxSeriesSharedBytes: number;
  /** The workspace of the records of series' steps, beyond which they go in segments. */
  readonly seriesBytes: number;
  /** A focal loss gives its warps longer stretches only while this many blocks are left. */
  readonly minFocalBlocks: number;
  /** A variance's elements are split among blocks only if each thread keeps this many. */
  readonly minGaussianSplit: number;
  /** Up to this n, or an op's own lower limit, a thread holds a row of a matrix in registers. */
  readonly maxSmallMatrix: number;
  /** Up to this n, which is at most 256, a block factors or inverts a matrix that fits in its shared memory. */
  readonly maxPackedMatrix: number;
  /** From this n on, matrices go in tiles of 64 rather than 32. */
  readonly minLargeTile: number;
  /** The columns of tiles that are drawn together, in a matrix of `minSpannedTiles` or more: a power of two. */
  readonly tileSpan: number;
  readonly minSpannedTiles: number;
  /** Up to this many matrices, blocks give way to those that work on the diagonal. */
  readonly maxPriorityBatch: number;
  /** From this many strips of tiles a multiprocessor on, inverses go a column at a time. */
  readonly minStripsByColumns: number;
  /** Up to this n, which is at most 64, a warp solves for such vectors, and float64 `gram` and `mahalanobis` are fused. */
  readonly maxWarpMatrix: number;
  /** For so many of a kernel's parameters, each thread sums its own gradient. At most 48. */
  readonly maxHeldParameters: number;
  /** Up to this many right-hand sides of a solve go one by one. */
  readonly maxVectorSolves: number;
  /** Up to this many rows and columns, which is at most 32, shallow products go several to a block. */
  readonly maxBatchedProduct: number;
  /** Up to this many elements, a product goes as separate dot products. Unless it is 0, so does a matrix by a vector. */
  readonly maxDirectProduct: number;
  /** A product of few tiles is split along its depth into parts at least this deep. */
  readonly minSplitDepth: number;
  /** What a launch that adds or narrows those parts is taken to cost. */
  readonly splitMicroseconds: number;
  /** A real product takes the first of these that it can, and otherwise the fastest. */
  readonly forcedProductTiles: readonly ProductTileName[];
  /** The most blocks of a product by warpgroups. At least 2. */
  readonly maxWarpgroupBlocks: number;
  /** An unaligned 16-bit operand is copied if each element is in this many terms, */
  readonly minAlignedUses: number;
  /** and the product has this many. */
  readonly minAlignedTerms: number;
  /** A `float32` operand is transposed if each element is in this many terms, and the product has the cube of it. */
  readonly minTransposedUses: number;
  /** The workspace of an op that core composes in chunks. */
  readonly chunkBytes: number;
}

/** Chosen on an H100. */
export const DEFAULT_TUNING: Tuning = {
  capability: Infinity,
  overlapsLaunches: true,
  maxLossBlocks: 16896,
  maxLabelsCountedInBlock: 1024,
  minNllPlane: 256,
  nllPieceBytes: 16384,
  usesNllRows: true,
  minStreamedNllBytes: 32 * 2 ** 20,
  maxFewClasses: 8,
  minLongRow: 512,
  packsPerThread: 12,
  longRowBytes: 72 * 1024,
  maxLongRowBytes: 110 * 1024,
  tileThreads: 256,
  walkBytes: 200,
  maxTileBytes: 65536,
  maxFusedClasses: 20,
  maxFusedRows: 256,
  logitChunkBytes: 896 * 2 ** 20,
  minSparedCopyBytes: 8 * 2 ** 20,
  maxShortScoredRow: 200,
  scoreWarps: 32,
  latticeThreads: 512,
  latticeBytes: 2 ** 29,
  maxThreadStates: 4,
  maxWarpStates: 16,
  maxSeriesSharedBytes: Infinity,
  seriesBytes: 2 ** 30,
  minFocalBlocks: 2048,
  minGaussianSplit: 32,
  maxSmallMatrix: 48,
  maxPackedMatrix: 256,
  minLargeTile: 100,
  maxPriorityBatch: 8,
  tileSpan: 4,
  minSpannedTiles: 48,
  minStripsByColumns: 0.75,
  maxWarpMatrix: 64,
  maxHeldParameters: 48,
  maxVectorSolves: 3,
  maxBatchedProduct: 20,
  maxDirectProduct: 64,
  minSplitDepth: 256,
  chunkBytes: 2 ** 28,
  splitMicroseconds: 3,
  forcedProductTiles: [],
  maxWarpgroupBlocks: Infinity,
  minAlignedUses: 64,
  minAlignedTerms: 2 ** 25,
  minTransposedUses: 1024,
};
