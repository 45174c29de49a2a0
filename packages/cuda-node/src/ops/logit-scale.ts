import type * as plans from '@loglik/core/backend';
import type { Adjustments, LogitScale } from '../generated/arguments.js';

const UNADJUSTED: Adjustments = { scale: { softcap: 0, perSoftcap: 0, rate: 1 }, zLoss: 0, gamma: 0 };

export function scaleArguments({ softcap, temperature }: plans.LogitScale): LogitScale {
  return { softcap, perSoftcap: softcap && 1 / softcap, rate: 1 / temperature };
}

export function adjustmentArguments(given: plans.Adjustments | null | undefined): Adjustments {
  return given ? { scale: scaleArguments(given), zLoss: given.zLoss, gamma: given.gamma } : UNADJUSTED;
}
