import type { Engine } from '../device/engine.js';
import { unavailable } from '../device/unavailable.js';

export const instructionSets: readonly string[] = [];

export function openNative(): Engine {
  throw unavailable("the native engine needs Node. Use engine: 'wasm' or 'auto' here.");
}

/** A browser has no other engine. */
export function warnOfWasm(_reason: string): void {}
