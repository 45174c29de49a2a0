#!/usr/bin/env node
import { accessSync, constants, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { availableParallelism, cpus } from 'node:os';
import { dirname } from 'node:path';
import type { Backend } from '@loglik/core';
import { type Arguments, USAGE, readArguments } from './arguments.js';
import { type Comparison, compare } from './compare.js';
import { Stopwatch } from './measure.js';
import { openBackend } from './open-backend.js';
import { type Row, serialise } from './record.js';
import { Report, isBehind } from './report.js';
import { SMALL_CALLS, SUITES, THREAD_SUITE } from './suites.js';
import { confirmCliffs, sweepSuite } from './sweep.js';
import { threadScaling } from './thread-scaling.js';
import { type Workload, nameOf } from './workload.js';

function selectWorkloads({ kind, backend, filter }: Arguments): Workload[] {
  const suite = { workloads: SUITES[backend], sweep: sweepSuite(backend), threads: THREAD_SUITE }[kind];
  const selected = suite.filter((workload) => filter.test(nameOf(workload)) || filter.test(workload.group));
  if (selected.length === 0)
    throw new Error(`--filter matches no workload. Names look like "${nameOf(suite[0]!)}".`);
  return selected;
}

async function run(k: Backend, workloads: Workload[], args: Arguments, report: Report): Promise<Comparison> {
  if (args.kind === 'threads') {
    const rows = await threadScaling(workloads, availableParallelism(), args.seconds, report);
    return { rows, versions: {}, ceilings: {}, failures: 0 };
  }
  const settings = { ...args, device: k.info.device, withSamples: args.kind === 'workloads' };
  const sharesOperands = args.kind === 'sweep' && (args.backend === 'cuda' || args.backend === 'webgpu');
  const stopwatch = new Stopwatch(k, args.seconds, sharesOperands);
  if (args.kind === 'workloads') {
    const print = (row: Row): void =>
      report.row(row, row.group === SMALL_CALLS ? `host ${row.hostMicroseconds.toFixed(1)} µs` : '');
    return compare(stopwatch, workloads, args.peers, settings, report, print);
  }
  const comparison = await compare(stopwatch, workloads, args.peers, settings, report, () => {});
  const rows = await confirmCliffs(comparison.rows, (workload) => {
    report.progress(`Timing again: ${nameOf(workload)}`);
    return stopwatch.measure(workload);
  });
  for (const row of rows) if (args.all || row.cliff || isBehind(row)) report.row(row);
  report.line(`\n${rows.filter((row) => row.cliff).length} of ${rows.length} points are cliffs.`);
  return { ...comparison, rows };
}

async function main(args: Arguments): Promise<void> {
  const workloads = selectWorkloads(args);
  // A path that cannot be written must fail now, not after the run.
  for (const file of [args.out, args.peersFile]) if (file) accessSync(dirname(file), constants.W_OK);

  const k = await openBackend(args.backend);
  const { device, engine } = k.info;
  const report = new Report();
  report.line(`loglik ${args.backend} (${engine}) on ${device}`);
  const { rows, versions, ceilings, failures } = await run(k, workloads, args, report).finally(() =>
    k.dispose(),
  );

  const compared = rows.filter((row) => Object.keys(row.peers).length > 0);
  if (compared.length > 0)
    report.line(
      `\nBehind a peer on ${compared.filter(isBehind).length} of ${compared.length} workloads that have one.`,
    );
  if (failures > 0) process.exitCode = 1;
  if (!args.out) return;

  const { version } = createRequire(import.meta.url)('@loglik/core/package.json') as { version: string };
  const processor = cpus()[0]?.model ?? 'unknown';
  const record = serialise({
    kind: args.kind,
    backend: args.backend,
    date: new Date().toISOString().slice(0, 10),
    command: args.command,
    hardware: {
      device,
      engine,
      processor,
      cores: availableParallelism(),
      system: `${process.platform}-${process.arch}`,
    },
    versions: { loglik: version, node: process.versions.node, ...versions },
    ceilings,
    notes: report.notes,
    rows,
  });
  writeFileSync(args.out, record);
}

try {
  const args = readArguments(process.argv.slice(2));
  if (args === 'help') console.log(USAGE);
  else await main(args);
} catch (error) {
  console.error((error as Error).message);
  process.exitCode = 1;
}
