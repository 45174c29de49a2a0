import type { Booleans, Operand } from '../api/operand.js';
import { REAL_DTYPES } from '../dtype.js';
import type { Definitions } from './definition.js';
import {
  ELEMENTWISE_OPERANDS,
  type ElementwiseLossOptions,
  elementwisePlan,
  factorInput,
  takeFactor,
} from './elementwise-loss.js';
import { explainElement, lossDefinitions, type WithGradOptions } from './loss.js';
import type { Given, LossResult, LossTensor, OutOption, Real, RealTensor } from './results.js';

export interface BinaryCrossEntropyOptions extends ElementwiseLossOptions {
  /** Multiplies the positive half of each term: a number, or anything that broadcasts to the input. */
  posWeight?: Operand | null;
}

export interface BinaryCrossEntropyOps<H> {
  /** The cross-entropy of each logit against a target from 0 to 1. */
  binaryCrossEntropy<const X extends Operand = Operand>(
    input: X,
    target: Operand | Booleans,
    options?: Given<BinaryCrossEntropyOptions & OutOption>,
  ): LossTensor<H, Real<X>>;
  /** The gradient of `binaryCrossEntropy`. */
  binaryCrossEntropyBackward<const X extends Operand = Operand>(
    gradOutput: Operand,
    input: X,
    target: Operand | Booleans,
    options?: Given<BinaryCrossEntropyOptions & OutOption>,
  ): RealTensor<H, Real<X>>;
  /** `binaryCrossEntropy` and its gradient in one pass. */
  binaryCrossEntropyWithGrad<const X extends Operand = Operand>(
    input: X,
    target: Operand | Booleans,
    options?: Given<BinaryCrossEntropyOptions & WithGradOptions<'grad'>>,
  ): LossResult<H, Real<X>>;
}

const explainTarget = explainElement('target', 'from 0 to 1');

export const binaryCrossEntropyOps: Definitions<BinaryCrossEntropyOps<unknown>> = lossDefinitions(
  'binaryCrossEntropy',
  {
    dtypes: REAL_DTYPES,
    kernels: ['binaryCrossEntropy'],
    operands: ELEMENTWISE_OPERANDS,
    options: ['weight', 'posWeight'],
    run(call, loss, input, target) {
      const posWeight = takeFactor(call, 'posWeight', loss.options.posWeight);
      const plan = elementwisePlan(call, loss, input, target, explainTarget, (shape, dtype) => ({
        posWeight: factorInput(call, posWeight, shape, dtype),
      }));
      call.run('binaryCrossEntropy', plan);
    },
  },
);
