// The specification's values. Node has no `GPUBufferUsage` and its kin unless the program installs them.
export const MAP_READ = 0x1;
export const COPY_SRC = 0x4;
export const COPY_DST = 0x8;
export const UNIFORM = 0x40;
export const STORAGE = 0x80;
export const COMPUTE_STAGE = 0x4;
