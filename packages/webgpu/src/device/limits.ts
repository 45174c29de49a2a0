/** The size of a workgroup, unless its shader declares the switch `THREADS`. */
export const THREADS = 256;

/** Invocations that read memory together, on most GPUs. */
export const WARP = 32;

/** The size of the uniform block that a shader sees. */
export const PARAM_BYTES = 512;

/** `NONE` of kernels/common/prelude.wgsl. */
export const NONE = 0xffffffff;
