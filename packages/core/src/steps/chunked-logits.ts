import { BYTES_PER_ELEMENT, computeDtype, isHalf } from '../dtype.js';
import type { ConvertPlan, LinearCrossEntropyPlan, MatrixView, Product } from '../plans/index.js';
import { denseView, submatrix, transposed } from '../views/matrix-view.js';

/** What a backend supplies to have `linearCrossEntropy` made from three products a chunk of rows. */
export interface ChunkSteps<M> {
  /** Positive. For 16-bit data it is even, or covers every row. */
  readonly chunkRows: number;
  /** Makes a chunk's logits this many rows at a time. `score` then gives each piece's gradient right after the last one's. */
  readonly pieceRows?: number;
  /** Elements from one row of logits to the next: `classes` or a little more. */
  readonly logitStride: number;
  /** For 16-bit data: one `float32`, by which the products scale what `score` gives. */
  readonly scale: M | null;
  /**
   * Adds the bias to a chunk's logits, which it may overwrite, and takes its rows' losses and their share of `gradBias`.
   * Gives the logits' gradient in the plan's dtype, if the plan has `grad` or `gradProjection`.
   */
  score(first: number, rows: number, logits: MatrixView<M>): MatrixView<M> | null;
  /** Those rows of the input, with nothing but finite numbers in the skipped ones. */
  countedRows(first: number, rows: number): MatrixView<M>;
  multiply(product: Product<M>): void;
  convert(plan: ConvertPlan<M>): void;
  scratch(bytes: number): M;
}

export function chunkedLogits<M>(steps: ChunkSteps<M>, plan: LinearCrossEntropyPlan<M>): void {
  const { features, classes, grad, gradProjection } = plan;
  const dtype = computeDtype(plan.dtype);
  const bytes = BYTES_PER_ELEMENT[dtype];
  const halves = isHalf(plan.dtype) ? plan.dtype : null;

  function multiply(
    [rows, depth, columns]: readonly [number, number, number],
    left: MatrixView<M>,
    right: MatrixView<M>,
    out: MatrixView<M>,
    { scale = null as M | null, narrows = false, accumulate = false } = {},
  ): void {
    if (rows === 0 || columns === 0) return;
    const half = halves && { dtype: halves, narrows, scale };
    const [leftTriangle, rightTriangle, needed] = ['full', 'full', 'full'] as const;
    steps.multiply({
      dtype,
      half,
      batch: 1,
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
    });
  }

  const { scale } = steps;
  const chunkRows = Math.min(steps.chunkRows, plan.rows);
  const pieceRows = Math.min(steps.pieceRows ?? chunkRows, chunkRows);
  const input = denseView(plan.input, plan.rows, features);
  const projection = denseView(plan.projection, classes, features);
  const logits = denseView(
    steps.scratch(pieceRows * steps.logitStride * bytes),
    pieceRows,
    steps.logitStride,
  );
  const sumsApart = halves !== null && gradProjection !== null && chunkRows < plan.rows;
  const sum = sumsApart ? steps.scratch(classes * features * bytes) : gradProjection;
  const sumView = sum === null ? null : denseView(sum, classes, features);

  // A product with no terms is 0.
  if (plan.rows === 0 && sumView)
    multiply([classes, 0, features], transposed(logits), input, sumView, { narrows: true });
  for (let first = 0; first < plan.rows; first += chunkRows) {
    const rows = Math.min(chunkRows, plan.rows - first);
    let gradLogits: MatrixView<M> | null = null;
    for (let start = first; start < first + rows; start += pieceRows) {
      const count = Math.min(pieceRows, first + rows - start);
      multiply([count, features, classes], submatrix(input, start, 0), transposed(projection), logits);
      const piece = steps.score(start, count, logits);
      gradLogits ??= piece;
    }
    if (!gradLogits) continue;
    if (sumView) {
      const how = { scale, narrows: !sumsApart, accumulate: first > 0 };
      multiply(
        [classes, rows, features],
        transposed(gradLogits),
        steps.countedRows(first, rows),
        sumView,
        how,
      );
    }
    // Last, since `grad` may be the input.
    if (grad !== null) {
      const out = submatrix(denseView(grad, plan.rows, features), first, 0);
      multiply([rows, classes, features], gradLogits, projection, out, { scale, narrows: true });
    }
  }
  if (sumsApart && classes * features > 0) {
    steps.convert({
      size: classes * features,
      from: { memory: sum!, dtype },
      to: { memory: gradProjection, dtype: halves },
    });
  }
}
