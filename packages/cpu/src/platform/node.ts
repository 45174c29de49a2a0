export { openNative } from '../device/native/engine.js';

/** Those that the addon is built with. The processor may lack some. */
export const instructionSets: readonly string[] =
  process.arch === 'x64' ? ['avx512', 'avx2', 'sse2'] : ['neon'];
