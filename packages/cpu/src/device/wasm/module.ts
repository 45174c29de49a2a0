import { unavailable } from '../unavailable.js';
import { shareMemory, withoutRelaxedSimd } from './rewrite.js';

/**
 * The build puts the module here, so that bundlers and servers need know nothing of it. It is gzipped first,
 * since a server compresses base64 poorly. Empty without clang.
 */
declare const WASM_BASE64: string;

export interface Features {
  isShared: boolean;
  isRelaxed: boolean;
}

const compiled = new Map<string, Promise<WebAssembly.Module>>();

async function compile({ isShared, isRelaxed }: Features): Promise<WebAssembly.Module> {
  const text = atob(WASM_BASE64);
  if (text.length === 0)
    throw unavailable(
      'this copy was built without the WebAssembly engine. Install clang and lld, and build it again.',
    );
  const zipped = new Uint8Array(text.length);
  for (let i = 0; i < zipped.length; i++) zipped[i] = text.charCodeAt(i);
  try {
    const unzipped = new Blob([zipped]).stream().pipeThrough(new DecompressionStream('gzip'));
    const bytes = new Uint8Array(await new Response(unzipped).arrayBuffer());
    if (isShared) shareMemory(bytes);
    return await WebAssembly.compile(isRelaxed ? bytes : withoutRelaxedSimd(bytes));
  } catch (cause) {
    const needs = "It needs WebAssembly with SIMD, and 'wasm-unsafe-eval' in any Content Security Policy.";
    throw unavailable(`the WebAssembly engine did not compile (${String(cause)}). ${needs}`, cause);
  }
}

export function moduleWith(features: Features): Promise<WebAssembly.Module> {
  const key = `${features.isShared} ${features.isRelaxed}`;
  if (!compiled.has(key)) compiled.set(key, compile(features));
  return compiled.get(key)!;
}
