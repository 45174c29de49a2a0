#!/usr/bin/env node
import { writeFileSync } from 'node:fs';
import { parseArgs } from 'node:util';
import { isMainThread } from 'node:worker_threads';
import { readTier } from './cases/case.js';
import { runChecks, type CheckReport } from './checks/check.js';
import { HUGE_CHECKS } from './checks/huge.js';
import { ROBUSTNESS_CHECKS } from './checks/robustness.js';
import { loadTarget } from './cli/load-backend.js';
import { formatRecord } from './cli/record.js';
import { readThreads, runOnThreads, serveThread } from './cli/threads.js';
import { toError } from './problems.js';
import type { Report } from './report.js';

const USAGE = `usage: loglik-conformance <cpu|wasm|webgpu|cuda|module path> [options]
  --variants     run every variant that the backend exports
  --tier T       quick, default or full
  --filter RE    run only the cases or checks whose names match
  --threads N    share the cases among N threads, each with its own backends (default: one for every two cores, up to 8)
  --json FILE    write the record of the run
  --robustness   in place of the cases: errors in flight, memory, determinism and lifecycle
  --huge         in place of the cases: past 65,535 rows, and past 2^31 and 2^32 elements`;

async function main(): Promise<number> {
  const { values: flags, positionals } = parseArgs({
    allowPositionals: true,
    options: {
      variants: { type: 'boolean' },
      tier: { type: 'string' },
      filter: { type: 'string' },
      threads: { type: 'string' },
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
  const { filter = '', variants = false } = flags;
  const job = { backend: positionals[0]!, variants, tier: readTier(flags.tier ?? 'default'), filter };
  const checks = [...(flags.robustness ? ROBUSTNESS_CHECKS : []), ...(flags.huge ? HUGE_CHECKS : [])];
  let reports: (Report | CheckReport)[];
  if (checks.length > 0) {
    const target = await loadTarget(job.backend);
    const subjects = variants ? await target.variants() : [{ name: job.backend, create: target.factory }];
    reports = await runChecks(checks, subjects, job.tier, filter);
  } else {
    reports = await runOnThreads(job, readThreads(flags.threads));
  }
  if (flags.json) writeFileSync(flags.json, formatRecord(reports));
  return reports.every(({ ok }) => ok) ? 0 : 1;
}

if (isMainThread) {
  process.exitCode = await main().catch((error: unknown) => {
    console.error(`loglik-conformance: ${toError(error).message}`);
    return 2;
  });
} else {
  await serveThread();
}
