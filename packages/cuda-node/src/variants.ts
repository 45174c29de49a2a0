/**
 * Backends that between them force every kernel, for the conformance suite. Unstable: it can change in any release.
 * @module
 */
import { type CudaBackend, openCuda } from './create.js';
import { DEFAULT_TUNING, type Tuning } from './tuning.js';
import { VARIANT_TUNINGS } from './variant-tunings.js';

export function createTuned(overrides: Partial<Tuning>): Promise<CudaBackend> {
  return openCuda(undefined, { ...DEFAULT_TUNING, ...overrides });
}

export const variants: { name: string; create(): Promise<CudaBackend> }[] = Object.entries(
  VARIANT_TUNINGS,
).map(([name, overrides]) => ({ name, create: () => createTuned(overrides) }));
