import type { Backend } from '@loglik/core';
import { standardise } from '../data/columns.js';
import type { Label } from '../data/labels.js';
import type { Data } from '../data/numbers.js';
import { readTable } from '../data/table.js';
import { compute, FLOATS, operand, precisionOf } from '../fit/device.js';
import { type FitReport, type Model, reportOf, save } from '../fit/model.js';
import { Pace } from '../fit/pace.js';
import { summaryOf } from '../fit/summary.js';
import { apply, dot } from '../math/dense.js';

export interface ClassifierParameters<L extends Label = Label> {
  /** Sorted. */
  readonly classes: readonly L[];
  /** `[classes, columns]`. With two classes, the first row is 0. */
  readonly weights: Float64Array;
  readonly bias: Float64Array;
  /** The summed cross-entropy, plus `l2` times half the squared weights. */
  readonly objective: number;
}

export interface ClassifierModel<L extends Label = Label> extends Model, ClassifierParameters<L> {
  /** Each row's likeliest label. */
  predict(x: Data): Promise<L[]>;
  /** `[rows, classes]`. */
  probabilities(x: Data): Promise<Float64Array>;
}

export interface ClassifierState extends FitReport, ClassifierParameters {
  /** The device gets (x - centres) / scales, which float32 can hold. */
  readonly centres: Float64Array;
  readonly scales: Float64Array;
}

const NUMBERS_A_CALL = 2 ** 22;

/** Hands each piece of the probabilities to `take`, so that `predict` never holds them all. */
async function eachPiece(
  op: string,
  k: Backend,
  state: ClassifierState,
  x: unknown,
  take: (piece: ArrayLike<number>) => void,
): Promise<void> {
  const { classes, weights, bias, centres, scales } = state;
  const dtype = precisionOf(op, k, 'matmul');
  const { rows, columns, values } = await readTable(op, 'x', x, centres.length);
  const stride = columns + 1;
  const atCentre = apply(weights, centres, classes.length);
  const projection = new Float64Array(classes.length * stride).map((_, at) => {
    const [c, j] = [Math.floor(at / stride), at % stride];
    return j < columns ? weights[c * columns + j]! * scales[j]! : bias[c]! + atCentre[c]!;
  });
  const pace = new Pace();
  const most = Math.ceil(NUMBERS_A_CALL / (stride + classes.length));
  for (let first = 0; first < rows; first += most) {
    const count = Math.min(most, rows - first);
    const data = new FLOATS[dtype](count * stride).fill(1);
    standardise(
      { rows: count, columns, values: values.subarray(first * columns) },
      centres,
      scales,
      data,
      stride,
    );
    const right = operand(dtype, projection, [classes.length, stride]);
    take(
      (
        await compute(k, () => [
          k.softmax(k.matmul({ data, shape: [count, stride] }, right, { transposeB: true })),
        ])
      )[0],
    );
    await pace.breathe();
  }
}

export function classifierModel(k: Backend, state: ClassifierState): ClassifierModel {
  const { classes, weights, bias, objective, centres } = state;
  return {
    classes,
    weights,
    bias,
    objective,
    ...reportOf(state),
    async predict(x) {
      const labels: Label[] = [];
      await eachPiece('predict', k, state, x, (piece) => {
        for (let at = 0; at < piece.length; at += classes.length) {
          let best = 0;
          for (let c = 1; c < classes.length; c++) if (piece[at + c]! > piece[at + best]!) best = c;
          labels.push(classes[best]!);
        }
      });
      return labels;
    },
    async probabilities(x) {
      const pieces: ArrayLike<number>[] = [];
      await eachPiece('probabilities', k, state, x, (piece) => pieces.push(piece));
      const out = new Float64Array(pieces.reduce((sum, { length }) => sum + length, 0));
      pieces.forEach((piece, i) => out.set(piece, i * pieces[0]!.length));
      return out;
    },
    summary() {
      const rows = classes.map((label, c) => {
        const own = weights.subarray(c * centres.length, (c + 1) * centres.length);
        return [String(label), bias[c]!, Math.sqrt(dot(own, own))];
      });
      const title = `Classifier: ${classes.length} classes, ${centres.length} columns, objective ${objective.toPrecision(7)}`;
      return summaryOf(title, state, [['class', 'bias', 'norm of weights'], ...rows]);
    },
    toJSON: () => save('classifier', state),
  };
}
