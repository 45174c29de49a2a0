/** The most axes of a tensor, and so the deepest nesting of plain arrays. */
export const MAX_RANK = 32;

/** The most axes that a broadcast may have once neighbours that move together are merged. */
export const MAX_AXES = 8;

/** The most rows of length 0 that a loss takes. They cost time, and no size limit bounds them. */
export const MAX_EMPTY_ROWS = 2 ** 24;

/** The most numbers that `toArray` builds. Running out of heap would end the process. */
export const MAX_NESTED_NUMBERS = 2 ** 24;

/** The most arrays, at all depths together, that `toArray` builds or that an operand with no numbers holds. */
export const MAX_NESTED_ROWS = 25_000_000;

/** The most leaves in a Gaussian process's kernel. */
export const MAX_KERNEL_LEAVES = 16;

/** The deepest nesting of its sums and products. Only those with a single term can reach it. */
export const MAX_KERNEL_DEPTH = 32;

/** The workspace of an op that core composes in chunks, unless the driver says otherwise. */
export const DEFAULT_CHUNK_BYTES = 2 ** 26;
