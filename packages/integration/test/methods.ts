import type { Backend, Operand, Tensor } from '@loglik/core';
import { encode, type HostArray } from '../../conformance/src/host-array.js';
import { argumentsOf, callMethod, resultsOf, type Results } from '../../conformance/src/invoke.js';
import { OPS } from '../../conformance/src/ops/index.js';
import { isInteger } from '../../conformance/src/precision.js';
import type { TestCall } from '../../conformance/src/test-call.js';
import { smallestCall, type Method, type TestedOp } from '../../conformance/src/tested-op.js';

/** What a test changes in a method's smallest call. */
interface Changes {
  call?: TestCall;
  /** Default: host data. */
  place?(array: HostArray): Operand;
  /** By name. */
  operands?: Record<string, unknown>;
  /** A plain object adds to the call's options, and anything else takes their place. */
  options?: unknown;
}

/** A method of `Backend`, with its smallest call. */
export class TestedMethod {
  readonly name: string;
  /** In order, as messages give them. */
  readonly operandNames: string[];

  constructor(
    readonly op: TestedOp,
    readonly method: Method,
  ) {
    this.name = method.name;
    this.operandNames = [
      ...(method.gradOutput === 'operand' ? ['gradOutput'] : []),
      ...Object.keys(op.smallest),
    ];
  }

  /** The options of the smallest call, as host data. */
  get options(): Record<string, unknown> {
    return argumentsOf(this.method, smallestCall(this.op), { operand: encode }).options;
  }

  /** Gives what the method returns. */
  call(k: Backend, changes: Changes = {}): { dispose(): void } {
    const { call = smallestCall(this.op), place = encode, operands: replaced = {} } = changes;
    const { operands, options } = argumentsOf(this.method, call, { operand: place });
    this.operandNames.forEach((name, i) => name in replaced && (operands[i] = replaced[name]));
    const given = changes.options ?? {};
    const isPlain = Object.getPrototypeOf(given) === Object.prototype;
    return callMethod(k, this.method, operands, isPlain ? { ...options, ...given } : given) as {
      dispose(): void;
    };
  }

  results(k: Backend, changes?: Changes): Record<string, Tensor> {
    return this.tensorsOf(this.call(k, changes));
  }

  /** The smallest call has every result. */
  tensorsOf(returned: unknown): Record<string, Tensor> {
    return resultsOf(this.method, returned) as Record<string, Tensor>;
  }

  /** The `out` option that gives those results. */
  outOption(out: Results): unknown {
    const [first, ...others] = this.method.results;
    return others.length > 0 ? out : out[first!];
  }
}

export const takesLabels = ({ smallest }: TestedOp): boolean =>
  Object.values(smallest).some(({ dtype }) => isInteger(dtype));

/** Every method of every op. */
export const METHODS = OPS.flatMap((op) => op.methods.map((method) => new TestedMethod(op, method)));
