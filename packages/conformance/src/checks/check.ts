import type { Backend } from '@loglik/core';
import type { Tier } from '../cases/case.js';
import { OPS } from '../ops/index.js';
import { expect, toError } from '../problems.js';
import { openVariant, type BackendFactory, type Variant } from '../run.js';
import type { TestedOp } from '../tested-op.js';

export interface Setting {
  /** Fresh for this check, and disposed after it. */
  backend: Backend;
  create: BackendFactory;
  tier: Tier;
}

/** A property of a backend as a whole. It throws if the property does not hold. */
export interface Check {
  name: string;
  /** The methods that it needs in float32. */
  needs: readonly string[];
  run(setting: Setting): Promise<void>;
}

/** Thrown by a check that this backend or machine cannot run. */
export class CannotRun extends Error {}

interface Verdict {
  status: 'passed' | 'failed' | 'skipped';
  reason?: string;
}

export interface CheckReport {
  name: string;
  device: string;
  tier: Tier;
  /** Something passed, and nothing failed. */
  ok: boolean;
  checks: Record<string, Verdict>;
}

/** The ops whose every method the backend has in float32. */
export function supportedOps(backend: Backend): TestedOp[] {
  const ops = OPS.filter(({ methods }) => methods.every(({ name }) => backend.supports(name, 'float32')));
  if (ops.length === 0) throw new CannotRun('the backend has no op in float32');
  return ops;
}

/** Whether the backend's tensors take the host's own memory. */
export function usesHostMemory({ name, info }: Backend): boolean {
  return name !== 'cuda' && (name !== 'webgpu' || /swiftshader|llvmpipe|lavapipe/i.test(info.device));
}

async function judge(check: Check, setting: Setting): Promise<Verdict> {
  const { backend } = setting;
  try {
    const missing = check.needs.find((method) => !backend.supports(method, 'float32'));
    if (missing) throw new CannotRun(`the backend has no ${missing}`);
    await check.run(setting);
    expect(backend.memory().tensors === 0, `${backend.memory().tensors} tensors were left undisposed`);
    return { status: 'passed' };
  } catch (error) {
    return { status: error instanceof CannotRun ? 'skipped' : 'failed', reason: toError(error).message };
  } finally {
    backend.dispose();
  }
}

/** Runs and prints each check on each variant. */
export async function runChecks(
  checks: readonly Check[],
  variants: readonly Variant[],
  tier: Tier,
  filter: string,
): Promise<CheckReport[]> {
  const reports: CheckReport[] = [];
  for (const variant of variants) {
    const first = variants.length > 1 ? await openVariant(variant) : await variant.create();
    if (!first) continue;
    const report: CheckReport = {
      name: variant.name,
      device: first.info.device,
      tier,
      ok: false,
      checks: {},
    };
    first.dispose();
    for (const check of checks.filter(({ name }) => new RegExp(filter).test(name))) {
      const started = performance.now();
      const { status, reason } = await judge(check, {
        backend: await variant.create(),
        create: variant.create,
        tier,
      });
      report.checks[check.name] = { status, reason };
      const label = { passed: 'ok', failed: 'FAIL', skipped: 'SKIPPED' }[status].padEnd(7);
      const seconds = ((performance.now() - started) / 1000).toFixed(1);
      console.log(`${label} ${check.name} (${seconds} s)${reason ? `: ${reason}` : ''}`);
    }
    const [passed, failed, skipped] = ['passed', 'failed', 'skipped'].map(
      (wanted) => Object.values(report.checks).filter(({ status }) => status === wanted).length,
    );
    console.log(`${report.name} (${report.device}): ${passed} passed, ${failed} failed, ${skipped} skipped`);
    reports.push({ ...report, ok: passed! > 0 && failed === 0 });
  }
  expect(reports.length > 0, 'none of the variants is available');
  return reports;
}
