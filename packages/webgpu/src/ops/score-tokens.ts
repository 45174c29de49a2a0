import type { ScoreTokensPlan } from '@loglik/core/backend';
import { ceilDiv, clamp, powerOfTwoAbove } from '../arithmetic.js';
import { THREADS, WARP } from '../device/limits.js';
import type { Memory } from '../device/memory.js';
import { shaders } from '../generated/shaders.js';
import type { Gpu } from './context.js';
import { logitScaleOf } from './logit-scale.js';
import { tensor } from './operands.js';

const SCORE_WORDS = 5;

export function scoreTokens(gpu: Gpu, plan: ScoreTokensPlan<Memory>): void {
  const { dtype, positions, classes, top, labels, logProb, rank, entropy, topLogProbs, topIndices } = plan;
  const { heldQuads } = gpu.tuning;
  // A row that starts within a quad may touch one more than it fills.
  const quads = ceilDiv(classes + (classes % 4 === 0 ? 0 : 3), 4);
  const lanes = Math.min(
    Math.max(powerOfTwoAbove(quads / heldQuads), Math.min(powerOfTwoAbove(quads / 2), WARP)),
    THREADS,
  );
  const held = Math.min(powerOfTwoAbove(quads / lanes), heldQuads);
  const pieces = ceilDiv(quads, lanes * held);
  const tokenScores = {
    teams: { lanes, stride: 1 },
    logitScale: logitScaleOf(plan),
    input: tensor(plan.input, dtype, (positions * classes) % 4 === 0),
    labels,
    logProb,
    rank,
    entropy,
    topLogProbs,
    topIndices,
    parts: pieces > 1 ? gpu.scratch(4 * positions * pieces * (SCORE_WORDS + 2 * top)) : null,
    positions,
    classes,
    top,
    pieces,
  };
  gpu.run(shaders.scoreTokens, ceilDiv(positions * pieces * lanes, THREADS), { tokenScores, held });
  if (pieces === 1) return;
  const teams = { lanes: clamp(powerOfTwoAbove(pieces), 8, THREADS), stride: 1 };
  gpu.run(shaders.mergeTokenScores, ceilDiv(positions * teams.lanes, THREADS), {
    tokenScores: { ...tokenScores, teams },
  });
}
