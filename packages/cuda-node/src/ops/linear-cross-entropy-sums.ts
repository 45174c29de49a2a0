import type { RealDtype } from '@loglik/core';
import type { Gpu } from '../device/gpu.js';
import { kernels, type LayerGradientsArguments } from '../generated/arguments.js';
import { ceilPowerOfTwo } from './arithmetic.js';

/** Adds up the parts of `gradProjection` and `gradBias`. */
export function sumLayerGradients(
  gpu: Gpu,
  dtype: RealDtype,
  parts: Omit<LayerGradientsArguments, 'teams'>,
): void {
  const lanes = Math.min(ceilPowerOfTwo(parts.parts / 8), 64);
  const blocks = ((parts.projectionSize + parts.biasSize) * lanes) / 256;
  const teams = { lanes, lanesAreAdjacent: false };
  gpu.load(kernels.linearLayerGradients, dtype).launch({ ...parts, teams }, blocks, 256);
}
