import type { Backend, Tensor } from '@loglik/core';
import { Expectation, type Judge } from './expectation.js';
import { encode, type Encoded, type HostArray } from './host-array.js';
import { arraysOf, handOff, invoke, readNumbers, type Results } from './invoke.js';
import { expect, hasCode, toError } from './problems.js';
import { arrayAt, type TestCall } from './test-call.js';
import type { Method, Suite } from './tested-op.js';

/** Inputs up to this length are read back, to see that they were not changed. */
const LARGEST_REREAD = 50_000;

/** A call with its expected results, worked out once and then tried on any number of backends. */
export class Trial {
  readonly #call: TestCall;
  readonly #judge: Judge | undefined;
  readonly #fault: number | undefined;
  readonly #expected = new Map<string, Expectation>();
  readonly #encoded = new Map<HostArray, Encoded>();

  constructor(suite: Suite, call: TestCall, judge?: Judge) {
    const { results, info, fault } = suite.reference(call);
    this.#call = call;
    this.#judge = judge;
    this.#fault = fault;
    for (const [name, estimate] of Object.entries({ ...results, info: call.info ? info : null })) {
      if (estimate) this.#expected.set(name, new Expectation(estimate));
    }
    for (const array of arraysOf(call))
      this.#encoded.set(array, encode(array, call.delivery === 'host' ? 1 : 0));
  }

  /** For each method, `undefined` if it passed, and otherwise what went wrong. */
  async run(backend: Backend, methods: readonly Method[]): Promise<(Error | undefined)[]> {
    const owned: Tensor[] = [];
    const uploads = new Map<HostArray, Tensor>();
    const track = (tensor: Tensor): Tensor => (owned.push(tensor), tensor);
    try {
      if (this.#call.delivery !== 'host') {
        for (const [array, encoded] of this.#encoded) uploads.set(array, track(backend.tensor(encoded)));
      }
      const errors = await Promise.all(
        methods.map((method) => this.#check(backend, method, uploads, track).then(() => undefined, toError)),
      );
      // Reads have reported every data error by now, so this must not reject.
      if (this.#fault !== undefined)
        await backend.sync().catch((error: unknown) => (errors[0] ??= toError(error)));
      await this.#checkInputs(uploads);
      return errors;
    } catch (error) {
      return methods.map(() => toError(error));
    } finally {
      for (const tensor of owned) tensor.dispose();
    }
  }

  /** For each method, `undefined` if it threw `UNSUPPORTED`, and otherwise what went wrong. */
  runRefused(backend: Backend, methods: readonly Method[]): (Error | undefined)[] {
    const operand = (array: HostArray) => backend.tensor(this.#encoded.get(array)!);
    return methods.map((method) => {
      try {
        backend.scope(() => void invoke(backend, method, this.#call, { operand }));
        return new Error('the call was not refused, although the backend lacks what it needs');
      } catch (error) {
        return hasCode(error, 'UNSUPPORTED') ? undefined : toError(error);
      }
    });
  }

  async #check(
    backend: Backend,
    method: Method,
    uploads: Map<HostArray, Tensor>,
    track: (tensor: Tensor) => Tensor,
  ): Promise<void> {
    const { delivery = 'poisoned' } = this.#call;
    const poisoned = (name: string): Tensor => track(backend.tensor(this.#expected.get(name)!.poison));
    const input = arrayAt(this.#call, 0);
    const replacesInput = delivery === 'inPlace' && method.results.includes('grad');
    const replaced = replacesInput ? track(backend.tensor(this.#encoded.get(input)!)) : undefined;
    const names = method.results.filter((name) => this.#expected.has(name));
    const out =
      delivery === 'poisoned' || delivery === 'inPlace'
        ? Object.fromEntries(names.map((name) => [name, (name === 'grad' && replaced) || poisoned(name)]))
        : undefined;
    const info = this.#call.info ? poisoned('info') : undefined;
    const operand = (array: HostArray) =>
      (array === input && replaced) || uploads.get(array) || this.#encoded.get(array)!;

    let results: Results;
    try {
      results = invoke(backend, method, this.#call, { operand, out, info });
    } catch (error) {
      return this.#checkFault(method, error);
    }
    for (const tensor of Object.values(results)) if (tensor) track(tensor);
    if (this.#fault !== undefined && backend.name === 'cpu')
      throw new Error('the call did not throw its data error');

    const checks = Object.entries(results).map(async ([name, tensor]) => {
      if (!this.#expected.has(name)) return expect(tensor === null, `${name} is not null`);
      expect(tensor && (!out || tensor === out[name]), `${name} is not the tensor that was asked for`);
      if (this.#fault === undefined) return this.#compare(name, tensor);
      await tensor.read().then(
        () => expect(false, `reading ${name} did not reject with the data error at index ${this.#fault}`),
        (error: unknown) => this.#checkFault(method, error),
      );
      const raw = handOff(backend, tensor);
      if (raw) await this.#compare(name, track(raw));
    });
    if (info) checks.push(this.#compare('info', info));
    const failed = (await Promise.allSettled(checks)).find((check) => check.status === 'rejected');
    if (failed) throw failed.reason;
  }

  async #compare(name: string, tensor: Tensor): Promise<void> {
    const judge = this.#judge ?? this.#expected.get(name)!.judge;
    const problem = judge({ shape: tensor.shape, dtype: tensor.dtype, values: await readNumbers(tensor) });
    expect(problem === undefined, `${name} ${problem}`);
  }

  /** Throws unless `error` is the expected data error. */
  #checkFault(method: Method, error: unknown): void {
    if (this.#fault === undefined || !hasCode(error, 'INVALID_DATA')) throw error;
    expect(error.op === method.name, `the data error's op is ${error.op}`);
    expect(error.index === this.#fault, `the data error's index is ${error.index}, not ${this.#fault}`);
  }

  async #checkInputs(uploads: Map<HostArray, Tensor>): Promise<void> {
    const small = [...this.#encoded].filter(([array]) => array.data.length <= LARGEST_REREAD);
    const checks = small.map(async ([array, { data }]) => {
      const tensor = uploads.get(array);
      const [now, before]: ArrayLike<number | bigint>[] = tensor
        ? [await readNumbers(tensor), array.data]
        : [data, encode(array).data];
      for (let i = 0; i < before!.length; i++) {
        if (now![i] !== before![i] && !Object.is(now![i], before![i]))
          throw new Error(`an input was changed at ${i}`);
      }
    });
    await Promise.all(checks);
  }
}
