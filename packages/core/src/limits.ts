/** The most axes of a tensor, and so the deepest nesting of plain arrays. */
export const MAX_RANK = 32;

/** The most axes that a broadcast may have once neighbours that move together are merged. */
export const MAX_AXES = 8;

/** The most rows of length 0 that a loss takes. They cost time, and no size limit bounds them. */
export const MAX_EMPTY_ROWS = 2 ** 24;

/** The most numbers, and the most rows, that `toArray` builds. Running out of heap would end the process. */
export const MAX_NESTED = 2 ** 24;
