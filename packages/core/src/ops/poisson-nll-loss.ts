import type { Booleans, Operand } from '../api/operand.js';
import { REAL_DTYPES } from '../dtype.js';
import { flagOption } from '../options.js';
import type { Definitions } from './definition.js';
import { ELEMENTWISE_OPERANDS, type ElementwiseLossOptions, elementwisePlan } from './elementwise-loss.js';
import { explainElement, lossDefinitions, type WithGradOptions } from './loss.js';
import type { Given, LossResult, LossTensor, OutOption, Real, RealTensor } from './results.js';

export interface PoissonNllLossOptions extends ElementwiseLossOptions {
  /** Adds ln Γ(target + 1), which makes each term the whole negative log-likelihood. */
  full?: boolean;
}

export interface PoissonNllLossOps<H> {
  /** exp(input) - target · input, for log rates and counts. */
  poissonNllLoss<const X extends Operand = Operand>(
    input: X,
    target: Operand | Booleans,
    options?: Given<PoissonNllLossOptions & OutOption>,
  ): LossTensor<H, Real<X>>;
  /** The gradient of `poissonNllLoss`. */
  poissonNllLossBackward<const X extends Operand = Operand>(
    gradOutput: Operand,
    input: X,
    target: Operand | Booleans,
    options?: Given<PoissonNllLossOptions & OutOption>,
  ): RealTensor<H, Real<X>>;
  /** `poissonNllLoss` and its gradient in one pass. */
  poissonNllLossWithGrad<const X extends Operand = Operand>(
    input: X,
    target: Operand | Booleans,
    options?: Given<PoissonNllLossOptions & WithGradOptions<'grad'>>,
  ): LossResult<H, Real<X>>;
}

const explainTarget = explainElement('target', '0 or more');

export const poissonNllLossOps: Definitions<PoissonNllLossOps<unknown>> = lossDefinitions('poissonNllLoss', {
  dtypes: REAL_DTYPES,
  kernels: ['poissonNllLoss'],
  operands: ELEMENTWISE_OPERANDS,
  options: ['weight', 'full'],
  run(call, loss, input, target) {
    const full = flagOption(call.op, 'full', loss.options.full);
    call.run(
      'poissonNllLoss',
      elementwisePlan(call, loss, input, target, explainTarget, () => ({ full })),
    );
  },
});
