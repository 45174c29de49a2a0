import type { Backend, Dtype } from '@loglik/core';
import type { PlanExtension } from '@loglik/core/backend';
import type { Case, Tier } from './cases/case.js';
import { isHostArray } from './host-array.js';
import { arraysOf, invoke, uploadTo } from './invoke.js';
import { FLOAT_DTYPES, INTEGER_DTYPES, lossDtype } from './precision.js';
import { hasCode } from './problems.js';
import { noCounts, type Report } from './report.js';
import { arrayAt, type TestCall } from './test-call.js';
import type { Suite } from './tested-op.js';

function works(backend: Backend, attempt: () => unknown): boolean {
  try {
    backend.scope(() => void attempt());
    return true;
  } catch (error) {
    if (hasCode(error, 'UNSUPPORTED')) return false;
    throw error;
  }
}

/** Core converts a tensor of class weights to the compute dtype, on the device. */
function convertsWeight(call: TestCall): boolean {
  const { weight } = call.options;
  return (
    isHostArray(weight) && call.delivery !== 'host' && weight.dtype !== lossDtype(arrayAt(call, 0).dtype)
  );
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
    this.report = {
      name,
      backend: backend.name,
      engine,
      device,
      tier,
      ok: false,
      ...noCounts(),
      failures: [],
      missing: [],
      table: {},
    };
    this.#dtypes = new Set(
      [...FLOAT_DTYPES, ...INTEGER_DTYPES].filter((dtype) => works(backend, () => backend.empty([1], dtype))),
    );
    this.#converts = works(backend, () => backend.tensor(backend.tensor([1])));
  }

  #supports(method: string, dtype: Dtype): boolean {
    return method === 'tensor' ? this.#converts : this.backend.supports(method, dtype);
  }

  /** What the backend lacks to run a method on a case, as far as the case's title tells. */
  lackForCase(method: string, { dtype, promisedBy }: Case): string | undefined {
    if (!this.#dtypes.has(dtype)) return dtype;
    if (!this.#supports(method, dtype)) return method;
    return promisedBy && !this.#lists(promisedBy) ? promisedBy : undefined;
  }

  /** A dtype that the call uses and the backend lacks. */
  lackedDtype(call: TestCall): Dtype | undefined {
    const used = [...arraysOf(call), call.options].map(({ dtype }) => dtype);
    return used.find((dtype) => dtype && !this.#dtypes.has(dtype));
  }

  #lists(extension: PlanExtension): boolean {
    const { extensions } = this.backend.info;
    return Array.isArray(extensions) && extensions.includes(extension);
  }

  /** What the call needs and the backend lacks, although it has the op. It must then refuse the call. */
  lackedFeature({ extension, kernel, methods }: Suite, call: TestCall): string | undefined {
    const operand = uploadTo(this.backend);
    if (
      kernel?.isUsedBy(call) &&
      !works(this.backend, () => invoke(this.backend, methods[0]!, kernel.sample, { operand }))
    )
      return kernel.name;
    if (extension?.isUsedBy(call) && !this.#lists(extension.name)) return extension.name;
    return !this.#converts && convertsWeight(call) ? 'tensor' : undefined;
  }

  recordUnsupported(method: string, { dtype, title }: Case, lack: string): void {
    if (!this.report.missing.includes(lack)) this.report.missing.push(lack);
    this.record(method, dtype, title, 'unsupported');
  }

  record(method: string, dtype: Dtype, title: string, verdict: 'passed' | 'unsupported' | Error): void {
    const cell = ((this.report.table[method] ??= {})[dtype] ??= noCounts());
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
