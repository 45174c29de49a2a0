/** The most axes of a tensor, and so the deepest nesting of plain arrays. */
export const MAX_RANK = 32;

/** The most axes that a broadcast may have once neighbours that move together are merged. */
export const MAX_AXES = 8;
