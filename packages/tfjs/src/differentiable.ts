import { type Backend, LoglikError, type Tensor } from '@loglik/core';
import { type Derivative, type OperandRole, readOptions } from '@loglik/core/backend';
import * as tf from '@tensorflow/tfjs-core';
import type { Bridge } from './bridge.js';

type Methods = Readonly<Record<string, (...args: unknown[]) => unknown>>;

const REFUSED_OPTIONS = {
  out: 'tfjs tensors cannot be written to',
  info: 'tfjs tensors cannot be written to',
  wrt: 'tfjs expects every gradient',
};

/** tfjs programs often hold these as floats. */
const INTEGER_OPTIONS = ['attentionMask', 'inputLengths', 'targetLengths'];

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

/** A backward gives one tensor, or several by name. */
function byName(result: unknown): Readonly<Record<string, Tensor | null>> {
  return 'grad' in (result as object)
    ? (result as Record<string, Tensor | null>)
    : { grad: result as Tensor };
}

/** The arguments, with the fields of a model in its place. */
function spread(op: string, roles: readonly OperandRole[], args: unknown[]): unknown[] {
  return roles.flatMap(({ name, fields }, i) => {
    if (!fields) return [args[i]];
    const names = fields.map((field) => field.name);
    const given = readOptions(op, args[i], names, name);
    return names.map((field) => given[field]);
  });
}

function gather(roles: readonly OperandRole[], values: unknown[]): unknown[] {
  let next = 0;
  return roles.map(({ fields }) =>
    fields ? Object.fromEntries(fields.map(({ name }) => [name, values[next++]])) : values[next++],
  );
}

/** A function of tfjs tensors that runs the op, and its backward when tfjs asks for a gradient. */
export function differentiable(
  k: Backend,
  bridge: Bridge,
  op: string,
  { operands: roles, variableOptions = [], optionNames, takesOutput }: Derivative,
): (...args: unknown[]) => tf.Tensor {
  const methods = k as unknown as Methods;
  const operands = roles.flatMap((role) => role.fields ?? [role]);
  const count = operands.length;

  return (...args) => {
    const given = readOptions(op, args[roles.length], optionNames);
    for (const [name, reason] of Object.entries(REFUSED_OPTIONS))
      if ((given[name] ?? null) !== null) refuse(op, `${name} is not an option here, since ${reason}`);

    // Operands and options form one list, so that all of their tensors are saved and converted alike.
    const names = [...operands.map(({ name }) => name), ...Object.keys(given)];
    const values = [...spread(op, roles, args), ...Object.values(given)];
    values.forEach((value, i) => {
      if (operands[i]?.isPlainData || (operands[i]?.isOptional && (value ?? null) === null)) return;
      if (isTensor(value)) checkTensor(op, names[i]!, value);
      else if (i < count && !(operands[i]!.mayBeNumber && typeof value === 'number'))
        refuse(op, `${names[i]} must be a tf.Tensor`);
    });
    const tensorAt = (i: number): tf.Tensor => values[i] as tf.Tensor;
    const holdsLabels = (i: number): boolean =>
      INTEGER_OPTIONS.includes(names[i]!) ||
      (operands[i]?.mayBeLabels === true && tensorAt(i).rank < tensorAt(0).rank);

    /** Calls a method on `leading` and `current`, and copies the results that `pick` chooses to tfjs. */
    function run(
      method: string,
      leading: tf.Tensor[],
      current: unknown[],
      pick: (result: unknown) => Tensor[],
    ): tf.Tensor[] {
      return tf.tidy(() => {
        let results: tf.Tensor[] = [];
        k.scope(() => {
          const converted = current.map((value, i) =>
            isTensor(value) ? bridge.toOperand(value, holdsLabels(i)) : value,
          );
          const first = leading.map((tensor) => bridge.toOperand(tensor, false));
          const options = Object.fromEntries(names.map((name, i) => [name, converted[i]]).slice(count));
          bridge.flush();
          results = pick(methods[method]!(...first, ...gather(roles, converted), options)).map(bridge.toTfjs);
        });
        return results;
      });
    }

    const variables = [...operands, ...variableOptions].flatMap((role) => {
      const tensor = values[names.indexOf(role.name)];
      return role.gradient !== null && isTensor(tensor) ? [{ ...role, gradient: role.gradient, tensor }] : [];
    });
    const inputs = variables.map(({ tensor }) => tensor);
    const resultNames = variables.map(({ gradient }) => gradient).filter((name) => name !== 'negatedGrad');
    return tf.customGrad((...inputsAndSave) => {
      const value = run(op, [], values, (result) => [result as Tensor])[0]!;
      const needed = takesOutput ? values.with(0, value) : values;
      (inputsAndSave.at(-1) as tf.GradSaveFunc)(needed.filter(isTensor));

      function gradFunc(gradOutput: tf.Tensor, saved: tf.Tensor[]): tf.Tensor[] {
        let next = 0;
        const restored = needed.map((entry) => (isTensor(entry) ? saved[next++] : entry));
        const results = run(`${op}Backward`, [gradOutput], restored, (result) =>
          resultNames.map((name) => byName(result)[name]!),
        );
        function ofSubtracted({ name, swapsWithFirst }: OperandRole, { shape }: tf.Tensor): tf.Tensor {
          if (!swapsWithFirst || tf.util.arraysEqual(shape, tensorAt(0).shape))
            return tf.neg(sumToShape(results[0]!, shape));
          const at = names.indexOf(name);
          const swapped = restored.with(0, restored[at]).with(at, restored[0]);
          return run(`${op}Backward`, [gradOutput], swapped, (result) => [byName(result).grad!])[0]!;
        }
        return variables
          .map((variable) =>
            variable.gradient === 'negatedGrad'
              ? ofSubtracted(variable, variable.tensor)
              : results[resultNames.indexOf(variable.gradient)]!,
          )
          .map((gradient) => refuseSecondDerivative(op, gradient, [gradOutput, ...inputs]));
      }
      return { value, gradFunc };
    })(...inputs);
  };
}
