#!/usr/bin/env node
import { writeFileSync } from 'node:fs';
import { parseArgs } from 'node:util';
import { readTier } from './cases/case.js';
import { runChecks, type CheckReport } from './checks/check.js';
import { HUGE_CHECKS } from './checks/huge.js';
import { ROBUSTNESS_CHECKS } from './checks/robustness.js';
import { loadTarget } from './cli/load-backend.js';
import { formatRecord } from './cli/record.js';
import { toError } from './problems.js';
import type { Report } from './report.js';
import { runConformance, runVariants, type Progress } from './run.js';

const USAGE = `usage: loglik-conformance <cpu|wasm|webgpu|cuda|module path> [options]
  --variants     run every variant that the backend exports
  --tier T       quick, default or full
  --filter RE    run only the cases or checks whose names match
  --json FILE    write the record of the run
  --robustness   in place of the cases: errors in flight, memory, determinism and lifecycle
  --huge         in place of the cases: past 65,535 rows, and past 2^31 and 2^32 elements`;

const PROGRESS_EVERY_MS = 10_000;

function progressPrinter(): (progress: Progress) => void {
  let printedAt = Date.now();
  return ({ done, total, failed, name }) => {
    if (Date.now() - printedAt < PROGRESS_EVERY_MS) return;
    printedAt = Date.now();
    console.error(`${done} of ${total} cases, ${failed} failures: ${name}`);
  };
}

async function main(): Promise<number> {
  const { values: flags, positionals } = parseArgs({
    allowPositionals: true,
    options: {
      variants: { type: 'boolean' },
      tier: { type: 'string' },
      filter: { type: 'string' },
      json: { type: 'string' },
      robustness: { type: 'boolean' },
      huge: { type: 'boolean' },
      help: { type: 'boolean', short: 'h' },
    },
  });
  if (flags.help || positionals.length !== 1) {
    console.log(USAGE);
    return flags.help ? 0 : 2;
  }
  const target = await loadTarget(positionals[0]!);
  const tier = readTier(flags.tier ?? 'default');
  const { filter = '' } = flags;
  const variants = flags.variants ? await target.variants() : undefined;
  const checks = [...(flags.robustness ? ROBUSTNESS_CHECKS : []), ...(flags.huge ? HUGE_CHECKS : [])];
  const options = { tier, filter, onProgress: progressPrinter() };
  let reports: (Report | CheckReport)[];
  if (checks.length > 0) {
    reports = await runChecks(
      checks,
      variants ?? [{ name: positionals[0]!, create: target.factory }],
      tier,
      filter,
    );
  } else {
    reports = variants
      ? await runVariants(variants, options)
      : [await runConformance(target.factory, options)];
  }
  if (flags.json) writeFileSync(flags.json, formatRecord(reports));
  return reports.every(({ ok }) => ok) ? 0 : 1;
}

process.exitCode = await main().catch((error: unknown) => {
  console.error(`loglik-conformance: ${toError(error).message}`);
  return 2;
});
