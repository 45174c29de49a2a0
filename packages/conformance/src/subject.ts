import type { Backend, Dtype } from '@loglik/core';
import type { Call } from './call.js';
import type { Tier } from './cases/case.js';
import { arraysOf } from './invoke.js';
import { FLOAT_DTYPES, INTEGER_DTYPES } from './precision.js';
import { hasCode } from './problems.js';
import type { Report } from './report.js';

function works(backend: Backend, attempt: () => unknown): boolean {
  try {
    backend.scope(() => void attempt());
    return true;
  } catch (error) {
    if (hasCode(error, 'UNSUPPORTED')) return false;
    throw error;
  }
}

/** A backend under test: what it can do, and its results so far. */
export class Subject {
  readonly report: Report;
  readonly #dtypes: Set<Dtype>;
  readonly #converts: boolean;

  constructor(
    readonly backend: Backend,
    name: string,
    tier: Tier,
  ) {
    const { engine, device } = backend.info;
    const counts = { passed: 0, failed: 0, unsupported: 0 };
    this.report = {
      name,
      backend: backend.name,
      engine,
      device,
      tier,
      ok: false,
      ...counts,
      failures: [],
      table: {},
    };
    this.#dtypes = new Set(
      [...FLOAT_DTYPES, ...INTEGER_DTYPES].filter((dtype) => works(backend, () => backend.empty([1], dtype))),
    );
    this.#converts = works(backend, () => backend.tensor(backend.tensor([1])));
  }

  supports(method: string, dtype: Dtype): boolean {
    return method === 'tensor'
      ? this.#converts && this.#dtypes.has(dtype)
      : this.backend.supports(method, dtype);
  }

  /** Whether it has every dtype that the call uses. */
  canHold(call: Call): boolean {
    const { dtype: wanted } = call.options;
    return (
      arraysOf(call).every(({ dtype }) => this.#dtypes.has(dtype)) && (!wanted || this.#dtypes.has(wanted))
    );
  }

  /** A partial backend that cannot convert may refuse a `weight` of another dtype. Any other refusal is a failure. */
  isExcused(call: Call, error: Error): boolean {
    return !this.#converts && call.options.weight !== undefined && hasCode(error, 'UNSUPPORTED');
  }

  record(method: string, dtype: Dtype, title: string, verdict: 'passed' | 'unsupported' | Error): void {
    const cell = ((this.report.table[method] ??= {})[dtype] ??= { passed: 0, failed: 0, unsupported: 0 });
    if (verdict instanceof Error) {
      cell.failed++;
      this.fail(`${method} ${title}`, verdict.message);
    } else {
      cell[verdict]++;
      this.report[verdict]++;
    }
  }

  fail(name: string, message: string): void {
    this.report.failed++;
    this.report.failures.push({ name, message });
  }

  finish(): Report {
    const { tensors } = this.backend.memory();
    if (tensors > 0) this.fail('memory', `${tensors} tensors were left undisposed`);

    return this.report;
  }
}
