import { BYTES_PER_ELEMENT } from '../dtype.js';
import type { ConvertPlan, MatrixView, Product, ProductPlan, StridedSumPlan } from '../plans/index.js';
import { denseView, isDense } from '../views/matrix-view.js';

export interface ProductSteps<M> {
  product(plan: ProductPlan<M>): void;
  stridedSum(plan: StridedSumPlan<M>): void;
  /** Lets a product that is narrowed be split too. */
  convert?(plan: ConvertPlan<M>): void;
  scratch(bytes: number): M;
}

function inParts<M>(
  product: Product<M>,
  parts: number,
  partDepth: number,
  out: MatrixView<M>,
): ProductPlan<M> {
  const { dtype, batch, rows, columns, depth, left, right, leftTriangle, rightTriangle, needed } = product;
  const { half = null } = product;
  const accumulate = product.accumulate && parts === 1;
  return {
    dtype,
    half: half && parts > 1 ? { ...half, narrows: false } : half,
    batch,
    rows,
    columns,
    depth,
    left,
    right,
    out,
    leftTriangle,
    rightTriangle,
    needed,
    accumulate,
    parts,
    partDepth,
  };
}

/**
 * Makes a product in parts of `partDepth` terms, and adds them in a fixed order. That fills a GPU when the result is
 * small, and keeps each running sum short. A product whose `out` is not dense is made whole.
 */
export function splitProduct<M>(steps: ProductSteps<M>, product: Product<M>, partDepth: number): void {
  const { dtype, batch, rows, columns, depth, out, accumulate } = product;
  const narrowed = product.half?.narrows ? product.half.dtype : null;
  if (partDepth >= depth || (narrowed && !steps.convert) || !isDense(out, rows, columns))
    return steps.product(inParts(product, 1, depth, out));
  const parts = Math.ceil(depth / partDepth);
  const size = batch * rows * columns;
  const input = steps.scratch(parts * size * BYTES_PER_ELEMENT[dtype]);
  steps.product(inParts(product, parts, partDepth, denseView(input, rows, columns)));
  const [axes, summed] = [[{ size, stride: 1 }], [{ size: parts, stride: size }]];
  const sums = narrowed ? steps.scratch(size * BYTES_PER_ELEMENT[dtype]) : out.memory;
  steps.stridedSum({ dtype, axes, summed, accumulate, input, out: sums });
  if (narrowed)
    steps.convert!({ size, from: { memory: sums, dtype }, to: { memory: out.memory, dtype: narrowed } });
}
