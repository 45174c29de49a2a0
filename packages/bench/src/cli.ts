#!/usr/bin/env node
import { accessSync, constants, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { availableParallelism, cpus } from 'node:os';
import { dirname } from 'node:path';
import type { Backend } from '@loglik/core';
import { compareBuilds } from './against.js';
import { type Arguments, USAGE, readArguments } from './arguments.js';
import { currentCommit } from './commit.js';
import { type Comparison, compare } from './compare.js';
import { compareFits } from './fits/compare-fits.js';
import { Stopwatch } from './measure.js';
import { openBackend } from './open-backend.js';
import { preparePeers } from './peers/time-peers.js';
import { type BenchmarkRecord, type Setting, serialise } from './record.js';
import { Report, isBehind } from './report.js';
import { stopOnSignals } from './stop.js';
import { HEADLINE_GROUPS, THREAD_SUITE, mainSuite, parseWorkload } from './suites.js';
import { confirmCliffs, sweepSuite } from './sweep.js';
import { threadScaling } from './thread-scaling.js';
import { uploaderFor } from './uploader.js';
import { SMALL_CALLS, type Workload, nameOf } from './workload.js';

function suiteOf({ kind, backend, named }: Arguments): readonly Workload[] {
  if (named.length > 0) return named.map(parseWorkload);
  if (kind === 'sweep') return sweepSuite(backend);
  return kind === 'threads' ? THREAD_SUITE : mainSuite(backend);
}

function selectWorkloads(args: Arguments): Workload[] {
  const suite = suiteOf(args);
  const selected = suite.filter(
    (workload) => args.filter.test(nameOf(workload)) || args.filter.test(workload.group),
  );
  if (selected.length === 0)
    throw new Error(`--filter matches no workload. Names look like "${nameOf(suite[0]!)}".`);
  return selected;
}

const stopwatchOf = (k: Backend, { seconds }: Arguments): Stopwatch =>
  new Stopwatch(k, seconds, uploaderFor(k));

type Run = Arguments & { stop: AbortSignal };
type Command = (k: Backend, workloads: Workload[], args: Run, report: Report) => Promise<Comparison>;

function reportLosses({ rows }: Comparison, report: Report): void {
  const compared = rows.filter((row) => Object.keys(row.peers).length > 0);
  if (compared.length > 0)
    report.line(
      `\nBehind a peer on ${compared.filter(isBehind).length} of ${compared.length} workloads that have one.`,
    );
}

const COMMANDS: Record<BenchmarkRecord['kind'], Command> = {
  async workloads(k, workloads, args, report) {
    const settings = { ...args, device: k.info.device, withSamples: true };
    const comparison = await compare(workloads, args.peers, settings, report);
    for (const row of comparison.rows)
      report.row(row, row.group === SMALL_CALLS ? `host ${row.hostMicroseconds.toFixed(1)} µs` : '');
    reportLosses(comparison, report);
    return comparison;
  },

  async sweep(k, workloads, args, report) {
    const settings = { ...args, device: k.info.device, withSamples: false };
    const stopwatch = stopwatchOf(k, args);
    const comparison = await compare(workloads, args.peers, settings, report);
    const rows = await confirmCliffs(comparison.rows, (workload) => {
      report.progress(`Timing again: ${nameOf(workload)}`);
      return stopwatch.measure(workload);
    });
    for (const row of rows) if (args.all || row.cliff || isBehind(row)) report.row(row);
    report.line(`\n${rows.filter((row) => row.cliff).length} of ${rows.length} points are cliffs.`);
    reportLosses({ ...comparison, rows }, report);
    return { ...comparison, rows };
  },

  async threads(_, workloads, { backend, seconds }, report) {
    const rows = await threadScaling(backend, workloads, availableParallelism(), seconds, report);
    return { rows, versions: {}, ceilings: {}, failures: 0 };
  },

  async against(k, workloads, args, report) {
    using other = await openBackend(args.backend, { build: args.otherBuild });
    const builds = { ours: stopwatchOf(k, args), theirs: stopwatchOf(other, args) };
    return { ...(await compareBuilds(builds, workloads, args, report)), versions: {}, ceilings: {} };
  },
};

async function compile(workloads: Workload[], args: Run, report: Report): Promise<void> {
  const compilers = args.peers.filter((peer) => peer === 'torchCompile' || peer === 'jax');
  const work = new Map(compilers.map((peer) => [peer, workloads]));
  const { ready } = await preparePeers(work, { ...args, withSamples: false }, report);
  await Promise.all(ready.map((peer) => peer.dismiss()));
  if (report.notes.length > 0) process.exitCode = 1;
}

function settingOf(
  k: Backend,
  args: Arguments,
  commit: string,
  versions: Setting['versions'],
  { notes }: Report,
): Setting {
  const { version } = createRequire(import.meta.url)('@loglik/core/package.json') as { version: string };
  return {
    backend: args.backend,
    date: new Date().toISOString().slice(0, 10),
    commit,
    command: args.command,
    hardware: {
      device: k.info.device,
      engine: k.info.engine,
      processor: cpus()[0]?.model ?? 'unknown',
      cores: availableParallelism(),
      system: `${process.platform}-${process.arch}`,
    },
    versions: { loglik: version, node: process.versions.node, ...versions },
    notes,
  };
}

async function main(given: Arguments): Promise<void> {
  const { kind, backend, out } = given;
  // A sweep and a run on threads mean something only when whole.
  const stop = kind === 'workloads' || kind === 'against' ? stopOnSignals() : new AbortController().signal;
  const args = { ...given, stop };
  const workloads = kind === 'fits' ? [] : selectWorkloads(args);
  const report = new Report();
  if (kind === 'compile') return compile(workloads, args, report);

  // What would stop a record from being written must fail now, not after the run.
  for (const file of [out, args.peersFile]) if (file) accessSync(dirname(file), constants.W_OK);
  const commit = out && (args.commit ?? currentCommit());

  using k = await openBackend(backend, kind === 'fits' ? { threads: availableParallelism() } : {});
  report.line(`loglik ${backend} (${k.info.engine}) on ${k.info.device}`);
  if (kind === 'fits') {
    const { fits, versions } = await compareFits(k, args, report);
    if (out && commit)
      writeFileSync(out, serialise({ ...settingOf(k, args, commit, versions, report), fits }));
    return;
  }
  const { rows, versions, ceilings, cutShort, failures } = await COMMANDS[kind](k, workloads, args, report);
  if (failures > 0 || stop.aborted) process.exitCode = 1;
  if (!out || !commit || rows.length === 0) return;
  const headlineGroups = kind === 'workloads' ? HEADLINE_GROUPS : [];
  const setting = settingOf(k, args, commit, versions, report);
  writeFileSync(out, serialise({ kind, ...setting, ceilings, headlineGroups, cutShort, rows }));
}

try {
  const args = readArguments(process.argv.slice(2));
  if (args === 'help') console.log(USAGE);
  else await main(args);
} catch (error) {
  console.error((error as Error).message);
  process.exitCode = 1;
}
