import type { Operand } from '../api/operand.js';
import type { Owned } from '../api/tensor.js';
import { computeDtype, REAL_DTYPES } from '../dtype.js';
import type { Typed } from '../kernels.js';
import { FRACTION, INTEGER, NOT_NEGATIVE, numberOption, type NumberRule } from '../options.js';
import type { Call } from '../runtime/call.js';
import { formatShape, sameShape } from '../shape.js';
import { explainLabel } from './class-loss.js';
import type { Definitions } from './definition.js';
import {
  LossCall,
  type LossForm,
  lossForms,
  type LossOptions,
  type LossPlan,
  type LossTensor,
  type OutOption,
  type RealTensor,
  type WithGradOptions,
} from './loss.js';
import { labelInput, realInput, sharedDtype } from './operands.js';

/** The input is `[rows, columns]`. Exactly one of `labels` and `targets` is given; with `targets` there is one row. */
export interface FocalLossPlan<M> extends LossPlan<M> {
  rows: number;
  columns: number;
  /** Columns from here on are padding. */
  numClasses: number;
  input: M;
  /** `uint8`, `int32` or `int64`, one a row. A faulty row's losses and gradients are all NaN. */
  labels: Typed<M> | null;
  /** Of the input's shape, in any real or integer dtype. */
  targets: Typed<M> | null;
  /** Safe integers that differ. A label is compared with both before it is taken as a class. */
  ignoreIndex: number;
  backgroundIndex: number;
  /** a = t · positiveWeight + (1 - t) · negativeWeight. */
  positiveWeight: number;
  negativeWeight: number;
  gamma: number;
  labelSmoothing: number;
}

export interface FocalLossOptions extends LossOptions {
  /** The weight of positives, from 0 to 1, or `null` or -1 for no weighting. Default 0.25. */
  alpha?: number | null;
  /** The focusing exponent, 0 or more. Default 2. */
  gamma?: number;
  /** From 0 to 1. It touches the cross-entropy term alone. Default 0. */
  labelSmoothing?: number;
  /** With labels: the label of a row with no positive. Default -1. */
  backgroundIndex?: number;
  /** With labels: the label of a row to skip. Default -2. */
  ignoreIndex?: number;
  /** With labels: columns from here on are padding. Default: none are. */
  numClasses?: number;
}

export interface FocalLossResult<H = unknown> extends Owned {
  loss: LossTensor<H>;
  grad: RealTensor<H>;
}

export interface FocalLossOps<H> {
  /** Sigmoid focal loss on logits. `target` holds one label a row, or has the input's own shape. */
  focalLoss(input: Operand, target: Operand, options?: FocalLossOptions & OutOption): LossTensor<H>;
  /** The gradient of `focalLoss`. */
  focalLossBackward(
    gradOutput: Operand,
    input: Operand,
    target: Operand,
    options?: FocalLossOptions & OutOption,
  ): RealTensor<H>;
  /** `focalLoss` and its gradient in one pass. */
  focalLossWithGrad(
    input: Operand,
    target: Operand,
    options?: FocalLossOptions & WithGradOptions<'grad'>,
  ): FocalLossResult<H>;
}

const LABEL_OPTIONS = ['backgroundIndex', 'ignoreIndex', 'numClasses'];
const ALPHA: NumberRule = {
  words: 'from 0 to 1, or null or -1 for no weighting',
  holds: (alpha) => alpha === -1 || FRACTION.holds(alpha),
};

function run<M>(
  call: Call<M>,
  form: LossForm,
  gradOutput: unknown,
  x: unknown,
  t: unknown,
  given: unknown,
): unknown {
  const { op } = call;
  const loss = new LossCall(call, form, gradOutput, given);
  const { options } = loss;
  const input = call.take('input', x);
  const target = call.take('target', t);
  const { shape } = input;
  const dtype = sharedDtype(call, REAL_DTYPES, input);
  const dense = sameShape(target.shape, shape);
  if (dense) {
    const refused = LABEL_OPTIONS.find((name) => options[name] !== undefined);
    if (refused) call.refuse(`${refused} needs labels, but target has the input's own shape`);
  } else if (shape.length === 0 || !sameShape(target.shape, shape.slice(0, -1))) {
    const rule = `the shape of input, ${formatShape(shape)}, or that without its last axis for labels`;
    call.refuse(`target must have ${rule}, got ${formatShape(target.shape)}`);
  }
  const columns = dense ? input.size : shape.at(-1)!;
  const numClasses = numberOption(op, 'numClasses', options.numClasses, columns, INTEGER);
  if (numClasses < 0 || numClasses > columns) {
    call.refuse(`numClasses must be from 0 to the input's ${columns} columns, got ${numClasses}`);
  }
  const ignoreIndex = numberOption(op, 'ignoreIndex', options.ignoreIndex, -2, INTEGER);
  const backgroundIndex = numberOption(op, 'backgroundIndex', options.backgroundIndex, -1, INTEGER);
  if (ignoreIndex === backgroundIndex) {
    call.refuse(
      `ignoreIndex and backgroundIndex must differ, got ${ignoreIndex} for both; set the other too`,
    );
  }
  const alpha = options.alpha === null ? -1 : numberOption(op, 'alpha', options.alpha, 0.25, ALPHA);
  call.run('focalLoss', {
    dtype,
    rows: dense ? 1 : target.size,
    columns,
    numClasses,
    ignoreIndex,
    backgroundIndex,
    positiveWeight: alpha < 0 ? 1 : alpha,
    negativeWeight: alpha < 0 ? 1 : 1 - alpha,
    gamma: numberOption(op, 'gamma', options.gamma, 2, NOT_NEGATIVE),
    labelSmoothing: numberOption(op, 'labelSmoothing', options.labelSmoothing, 0, FRACTION),
    reduction: loss.reduction,
    emptyMean: loss.emptyMean,
    input: call.input(input, dtype),
    labels: dense ? null : labelInput(call, target),
    targets: dense ? realInput(call, target, computeDtype(dtype)) : null,
    normalizer: loss.normalizer(dtype),
    gradOutput: loss.gradOutput(shape, dtype),
    loss: loss.loss(shape, dtype),
    grad: loss.output('grad', shape, dtype, 'input'),
    fault: call.expectFaults(explainLabel(numClasses, ignoreIndex, backgroundIndex)),
  });
  return loss.result();
}

const { forward, backward, withGrad } = lossForms(
  ['alpha', 'gamma', 'labelSmoothing', ...LABEL_OPTIONS],
  ['grad'],
);
const needs = { dtypes: REAL_DTYPES, kernels: ['focalLoss'] } as const;

export const focalLossOps: Definitions<FocalLossOps<unknown>> = {
  focalLoss: { ...needs, method: (call, x, t, o) => run(call, forward, 1, x, t, o) },
  focalLossBackward: { ...needs, method: (call, g, x, t, o) => run(call, backward, g, x, t, o) },
  focalLossWithGrad: { ...needs, method: (call, x, t, o) => run(call, withGrad, 1, x, t, o) },
};
