import type { Labels, Operand } from '../api/operand.js';
import { computeDtype, REAL_DTYPES, type RealDtype } from '../dtype.js';
import { FRACTION, INTEGER, NOT_NEGATIVE, numberOption, type NumberRule } from '../options.js';
import type { OpCall } from '../runtime/op-call.js';
import { formatShape, lacksOnlyAxis, sameShape } from '../shape.js';
import { explainLabel, LABELLED_OPERANDS } from './class-loss.js';
import type { Definitions } from './definition.js';
import { lossDefinitions, type LossOptions, type LossRequest, type WithGradOptions } from './loss.js';
import { labelInput, realInput, sharedDtype } from './operands.js';
import type { Given, LossResult, LossTensor, OutOption, Real, RealTensor } from './results.js';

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

export interface FocalLossResult<H = unknown, D extends RealDtype = RealDtype> extends LossResult<H, D> {}

export interface FocalLossOps<H> {
  /** Sigmoid focal loss on logits. `target` holds one label a row, or has the input's own shape. */
  focalLoss<const X extends Operand = Operand>(
    input: X,
    target: Labels,
    options?: Given<FocalLossOptions & OutOption>,
  ): LossTensor<H, Real<X>>;
  /** The gradient of `focalLoss`. */
  focalLossBackward<const X extends Operand = Operand>(
    gradOutput: Operand,
    input: X,
    target: Labels,
    options?: Given<FocalLossOptions & OutOption>,
  ): RealTensor<H, Real<X>>;
  /** `focalLoss` and its gradient in one pass. */
  focalLossWithGrad<const X extends Operand = Operand>(
    input: X,
    target: Labels,
    options?: Given<FocalLossOptions & WithGradOptions<'grad'>>,
  ): FocalLossResult<H, Real<X>>;
}

const LABEL_OPTIONS = ['backgroundIndex', 'ignoreIndex', 'numClasses'];
const ALPHA: NumberRule = {
  words: 'from 0 to 1, or null or -1 for no weighting',
  holds: (alpha) => alpha === -1 || FRACTION.holds(alpha),
};

function run<M>(call: OpCall<M>, loss: LossRequest<M>, x: unknown, t: unknown): void {
  const { op } = call;
  const { options } = loss;
  const input = call.take('input', x);
  const target = call.take('target', t);
  const { shape } = input;
  const dtype = sharedDtype(call, REAL_DTYPES, input);
  const dense = sameShape(target.shape, shape);
  if (dense) {
    const refused = LABEL_OPTIONS.find((name) => options[name] !== undefined);
    if (refused) call.refuse(`${refused} needs labels, but target has the input's own shape`);
  } else if (!lacksOnlyAxis(target.shape, shape, shape.length - 1)) {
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
}

export const focalLossOps: Definitions<FocalLossOps<unknown>> = lossDefinitions('focalLoss', {
  dtypes: REAL_DTYPES,
  kernels: ['focalLoss'],
  operands: LABELLED_OPERANDS,
  options: ['alpha', 'gamma', 'labelSmoothing', ...LABEL_OPTIONS],
  run,
});
