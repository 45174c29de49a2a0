import { type Backend, LoglikError, type Operand, type Tensor } from '@loglik/core';
import * as tf from '@tensorflow/tfjs-core';
import type { Bridge } from './bridge.js';

type Operands = [Operand, Operand, Operand];

/** How one of loglik's ops is differentiated. */
export interface Rule {
  /** The operands' names, in order. */
  operands: readonly string[];
  /** Whether the second operand holds labels when its rank is lower than the first's. It then gets no gradient. */
  takesLabels?: true;
  /** Whether the second operand is subtracted from the first, and so gets the opposite gradient. */
  isResidual?: true;
  /** Whether the backward takes the forward's result in place of its operand. */
  usesOutput?: true;
  forward(k: Backend, operands: Operands, options: object): Tensor;
  /** The gradients of the other operands, in order. */
  backward(k: Backend, gradOutput: Operand, operands: Operands, options: object): (Tensor | null)[];
}

const isTensor = (value: unknown): value is tf.Tensor => value instanceof tf.Tensor;

function refuse(op: string, problem: string): never {
  throw new LoglikError('INVALID_ARGUMENT', `${op}: ${problem}`, { op });
}

function checkTensor(op: string, name: string, tensor: tf.Tensor): void {
  if (tensor.isDisposed) throw new LoglikError('DISPOSED', `${op}: ${name} has been disposed`, { op });
  if (tensor.dtype === 'string' || tensor.dtype === 'complex64')
    refuse(op, `${name} must be real, but its dtype is ${tensor.dtype}`);
}

/** Without this, tfjs would take a gradient for a constant, and give a wrong second derivative. */
function refuseSecondDerivative(op: string, gradient: tf.Tensor, sources: tf.Tensor[]): tf.Tensor {
  if (!tf.engine().isTapeOn()) return gradient;
  const gradFunc = (): never => {
    throw new LoglikError('UNSUPPORTED', `${op} has no second derivative`, { op });
  };
  return tf.customGrad(() => ({ value: tf.clone(gradient), gradFunc }))(...sources);
}

function sumToShape(gradient: tf.Tensor, shape: number[]): tf.Tensor {
  const axes = tf.backend_util.getReductionAxes(shape, gradient.shape);
  return axes.length > 0 ? tf.reshape(tf.sum(gradient, axes), shape) : gradient;
}

/** A function of tfjs tensors that runs the op, and its backward when tfjs asks for a gradient. */
export function differentiable(
  k: Backend,
  bridge: Bridge,
  op: string,
  rule: Rule,
): (...args: unknown[]) => tf.Tensor {
  const count = rule.operands.length;

  return (...args) => {
    const given = args[count] ?? {};
    if (typeof given !== 'object' || isTensor(given)) refuse(op, 'options must be a plain object');
    for (const name of ['out', 'info'])
      if (name in given) refuse(op, `${name} is not an option here, since tfjs tensors cannot be written to`);

    // Operands and options form one list, so that all of their tensors are saved and converted alike.
    const names = [...rule.operands, ...Object.keys(given)];
    const values = [...rule.operands.map((_, i) => args[i]), ...Object.values(given)];
    values.forEach((value, i) => {
      if (isTensor(value)) checkTensor(op, names[i]!, value);
      else if (i < count && !(names[i] === 'variance' && typeof value === 'number'))
        refuse(op, `${names[i]} must be a tf.Tensor`);
    });
    const [input, second] = values as [tf.Tensor, tf.Tensor];
    const hasLabels = rule.takesLabels === true && second.rank < input.rank;

    function run(
      current: unknown[],
      call: (operands: Operands, options: object, last: Operand) => (Tensor | null)[],
    ): tf.Tensor[] {
      return tf.tidy(() => {
        let results: tf.Tensor[] = [];
        k.scope(() => {
          const converted = current.map((value, i) =>
            isTensor(value) ? bridge.toOperand(value, hasLabels && i === 1) : value,
          );
          const options = Object.fromEntries(names.map((name, i) => [name, converted[i]]).slice(count));
          bridge.flush();
          results = call(converted as Operands, options, converted.at(-1) as Operand)
            .filter((result) => result !== null)
            .map(bridge.toTfjs);
        });
        return results;
      });
    }

    const inputs = values.slice(0, rule.takesLabels ? 1 : count).filter(isTensor);
    return tf.customGrad((...inputsAndSave) => {
      const value = run(values, (operands, options) => [rule.forward(k, operands, options)])[0]!;
      const needed = rule.usesOutput ? values.with(0, value) : values;
      (inputsAndSave.at(-1) as tf.GradSaveFunc)(needed.filter(isTensor));

      function gradFunc(gradOutput: tf.Tensor, saved: tf.Tensor[]): tf.Tensor[] {
        let next = 0;
        const restored = needed.map((entry) => (isTensor(entry) ? saved[next++] : entry));
        const gradients = run([...restored, gradOutput], (operands, options, upstream) =>
          rule.backward(k, upstream, operands, options),
        );
        if (rule.isResidual) gradients.splice(1, 0, tf.neg(sumToShape(gradients[0]!, second.shape)));
        return gradients.map((gradient) => refuseSecondDerivative(op, gradient, [gradOutput, ...inputs]));
      }
      return { value, gradFunc };
    })(...inputs);
  };
}
