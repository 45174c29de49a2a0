export { openNative } from '../device/native/engine.js';

let hasWarned = false;

/** On a server WebAssembly is several times slower, and is most often an accident of deploying. */
export function warnOfWasm(reason: string): void {
  if (!hasWarned)
    process.emitWarning(`loglik is running on WebAssembly. ${reason}`, { code: 'LOGLIK_NO_NATIVE' });
  hasWarned = true;
}

/** Those that the addon is built with. The processor may lack some. */
export const instructionSets: readonly string[] =
  process.arch === 'x64' ? ['avx512', 'avx2', 'sse2'] : ['neon'];
