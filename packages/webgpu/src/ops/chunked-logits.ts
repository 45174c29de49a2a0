import {
  chunkedLogits,
  denseView,
  isHalf,
  splitProduct,
  submatrix,
  type CrossEntropyPlan,
  type LinearCrossEntropyPlan,
  type Product,
  type ProductSteps,
} from '@loglik/core/backend';
import { ceilDiv } from '../arithmetic.js';
import type { Memory } from '../device/memory.js';
import type { LabelArguments } from '../generated/shaders.js';
import type { Tuning } from '../tuning.js';
import { temporaries, type Gpu } from './context.js';
import { convert } from './convert.js';
import { runRows } from './cross-entropy.js';
import { allocatePartials, reducedLoss, type Count, type Partials } from './loss.js';
import { float32 } from './operands.js';
import { multiply, tiledPartDepth, type ProductExtras } from './product.js';
import { maxRowGroups } from './row-reduction.js';
import { stridedSum, sumRows } from './strided-sum.js';

type Plan = LinearCrossEntropyPlan<Memory>;

/** The shares of `chunkBytes` for a chunk's logits, and for the parts of each of the three products. */
const LOGITS_SHARE = 5 / 8;
const PARTS_SHARE = 1 / 16;
/** The rows of a product's usual tile. */
const TILE_ROWS = 64;

function chunkRowsOf({ chunkBytes }: Tuning, { classes }: Plan): number {
  const fitting = (chunkBytes * LOGITS_SHARE) / (4 * Math.max(classes, 1));
  const multiple = fitting >= TILE_ROWS ? TILE_ROWS : 2;
  return Math.max(Math.floor(fitting / multiple), 1) * multiple;
}

/** `out` is one run of elements. Core adds up parts only at the start of a buffer, so others are moved afterwards. */
function multiplyInParts(gpu: Gpu, product: Product<Memory>, extras: ProductExtras): void {
  const { rows, columns, depth, half, out } = product;
  const partDepth = tiledPartDepth(gpu.tuning, product, (gpu.tuning.chunkBytes * PARTS_SHARE) / 4);
  const steps: ProductSteps<Memory> = {
    product: (plan) => multiply(gpu, plan, plan.accumulate ? 'add' : 'replace', extras),
    stridedSum: (plan) => stridedSum(gpu, plan),
    scratch: gpu.scratch,
  };
  if (partDepth >= depth) return splitProduct(steps, product, depth);
  const isMoved = out.offset > 0 || half?.narrows;
  const sums = isMoved ? gpu.scratch(4 * rows * columns) : out.memory;
  const wide = half && { ...half, narrows: false };
  splitProduct(steps, { ...product, half: wide, out: denseView(sums, rows, columns) }, partDepth);
  if (!isMoved) return;
  const to = { memory: out.memory, dtype: half?.narrows ? half.dtype : product.dtype };
  convert(gpu, { size: rows * columns, from: float32(sums), to }, { toOffset: out.offset });
}

/** A chunk of `float32` logits, which their gradient replaces. */
function chunkPlan(plan: Plan, rows: number, logits: Memory, hasGradient: boolean): CrossEntropyPlan<Memory> {
  const grad = hasGradient ? logits : null;
  return { ...plan, dtype: 'float32', outer: rows, inner: 1, input: logits, probabilities: null, grad };
}

/** From three products a chunk of rows, and `crossEntropy` between them. It gives the records of a reduced loss. */
export function scoreInChunks(gpu: Gpu, plan: Plan, label: LabelArguments, count: Count): Partials | null {
  const { dtype, rows, features, classes, gradBias } = plan;
  const hasProducts = plan.grad !== null || plan.gradProjection !== null;
  const chunkRows = chunkRowsOf(gpu.tuning, plan);
  const partials =
    reducedLoss(plan) &&
    allocatePartials(gpu, Math.min(rows, ceilDiv(rows, chunkRows) * maxRowGroups(gpu.tuning)));
  const biasSums = gradBias && classes > 0 ? (isHalf(dtype) ? gpu.scratch(4 * classes) : gradBias) : null;
  const bias = plan.bias && classes > 0 ? { memory: plan.bias, dtype } : null;
  const forOneStep = temporaries(gpu);
  let records = 0;
  let logitGradient: Memory | undefined;

  chunkedLogits<Memory>(
    {
      chunkRows,
      logitStride: classes,
      scale: null,
      score(first, chunk, logits) {
        if (classes > 0) {
          const reserve = (groups: number): Memory | null => {
            records += groups;
            return partials?.memory ?? null;
          };
          const placement = { firstTerm: first, firstPartial: records, reserve };
          runRows(
            gpu,
            chunkPlan(plan, chunk, logits.memory, hasProducts || gradBias !== null),
            label,
            count,
            placement,
          );
        }
        if (biasSums) sumRows(forOneStep(), logits.memory, chunk, classes, biasSums, first > 0);
        logitGradient = logits.memory;
        return hasProducts ? logits : null;
      },
      countedRows: (first) => submatrix(denseView(plan.input, rows, features), first, 0),
      multiply(product) {
        // The logits' gradient stays in float32. A row with a feature that is not finite is either skipped, or has a
        // gradient of NaN throughout, so that taking such features as 0 changes only the skipped rows.
        const isGradient = rows === 0 || product.left.memory === logitGradient;
        multiplyInParts(
          forOneStep(),
          product,
          isGradient ? { leftDtype: 'float32', isRightFiniteOnly: true } : { bias },
        );
      },
      convert: (conversion) => convert(gpu, conversion),
      scratch: gpu.scratch,
    },
    plan,
  );
  if (biasSums && rows === 0) sumRows(gpu, plan.projection, 0, classes, biasSums);
  if (gradBias && biasSums && isHalf(dtype))
    convert(gpu, { size: classes, from: float32(biasSums), to: { memory: gradBias, dtype } });
  return partials && { memory: partials.memory, count: records };
}
