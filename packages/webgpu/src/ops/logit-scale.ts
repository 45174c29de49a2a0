import type { LogitScale } from '@loglik/core/backend';
import type { LogitScaleArguments } from '../generated/shaders.js';

export function logitScaleOf({ softcap, temperature }: LogitScale): LogitScaleArguments {
  return { softcap, perSoftcap: softcap && 1 / softcap, rate: 1 / temperature };
}
