import { BYTES_PER_ELEMENT, type ScoreTokensPlan, type Scratch } from '@loglik/core/backend';
import type { Pointer } from '../device/addon.js';
import { type Gpu, MAX_ARRIVALS } from '../device/gpu.js';
import { kernels } from '../generated/arguments.js';
import { ceilPowerOfTwo, clamp, fastDivisor } from './arithmetic.js';
import { checkClasses } from './labels.js';
import { scaleArguments } from './logit-scale.js';

const BLOCK_WARPS = 8;
/** What a warp has in flight at once. */
const BATCH_BYTES = 2048;
const SHORT_BLOCK_BYTES = 8192;
const SCORES_BYTES = 48;
const LEADER_BYTES = 16;

export function scoreTokens(gpu: Gpu, plan: ScoreTokensPlan<Pointer>, scratch: Scratch<Pointer>): void {
  const { dtype, positions, classes, top, input, labels, logProb, rank, entropy, topLogProbs, topIndices } =
    plan;
  checkClasses(classes, positions);
  const batches = Math.ceil((classes * BYTES_PER_ELEMENT[dtype]) / BATCH_BYTES);
  const wanted = clamp((gpu.tuning.scoreWarps * gpu.multiprocessors) / positions, 1, batches);
  const warps = Math.min(ceilPowerOfTwo(Math.floor(wanted)), BLOCK_WARPS);
  const pieces = positions <= MAX_ARRIVALS ? Math.ceil(wanted / BLOCK_WARPS) : 1;
  const parts = positions * pieces;
  const pieceScores = pieces > 1 ? scratch(parts * (SCORES_BYTES + top * LEADER_BYTES)) : null;
  const args = {
    scale: scaleArguments(plan),
    positions,
    classes,
    top,
    warps,
    pieces,
    input,
    labels,
    logProb,
    rank,
    entropy,
    topLogProbs,
    topIndices,
    pieceScores,
    pieceLeaders: pieceScores && pieceScores + parts * SCORES_BYTES,
    arrivals: gpu.arrivals,
  };
  const bytes = BYTES_PER_ELEMENT[dtype];
  const word = Math.max(bytes, 4);
  const rowBytes = word * (Math.ceil((classes * bytes) / word) | 1);
  if (classes > 0 && classes <= gpu.tuning.maxShortScoredRow && 32 * rowBytes <= gpu.sharedBytes) {
    const threads = clamp(ceilPowerOfTwo(SHORT_BLOCK_BYTES / rowBytes), 32, 256);
    const short = { common: args, classes: fastDivisor(classes), padding: rowBytes / bytes - classes };
    gpu.load(kernels.scoreShortRows, dtype).launch(short, positions / threads, threads, threads * rowBytes);
    return;
  }
  const blocks = Math.ceil((positions * warps) / BLOCK_WARPS) * pieces;
  gpu
    .load(kernels.scoreLongRows, dtype)
    .launch(args, blocks, 32 * BLOCK_WARPS, BLOCK_WARPS * top * LEADER_BYTES);
}
