import { LoglikError, type Backend } from '@loglik/core';
import { TIERS, readTier, type Case, type Tier } from './cases/case.js';
import { SUITES } from './ops/index.js';
import { hasCode } from './problems.js';
import { formatReport, formatSummary, mergeReports, type Report } from './report.js';
import { Subject } from './subject.js';
import type { TestCall } from './test-call.js';
import type { Method, Suite } from './tested-op.js';
import { Trial } from './trial.js';

/** Makes a backend. The suite disposes it. */
export type BackendFactory = () => Backend | Promise<Backend>;

/** A backend that is forced onto some of its kernels. */
export interface Variant {
  name: string;
  create: BackendFactory;
}

export interface Progress {
  /** Cases finished. A loss's case checks three methods. */
  done: number;
  total: number;
  failed: number;
  /** The case that has just finished. */
  name: string;
}

export interface ConformanceOptions {
  /** Default `'default'`. `'quick'` suits sanitizers and software GPUs; `'full'` adds the largest sizes. */
  tier?: Tier;
  /** Runs only what matches, such as `/^focalLoss.* float16/`. Names are a method and its case's settings. */
  filter?: RegExp | string;
  /**
   * The only dtypes, methods, kernels and plan extensions that may be unsupported: `[]` for a complete backend. Any
   * other lack is then a failure. Default: anything may be.
   */
  mayLack?: readonly string[];
  /** Called after each case. The run yields to the event loop often enough for a page to paint. */
  onProgress?: (progress: Progress) => void;
  /** Where the table goes. Default `console.log`; `false` prints nothing. */
  print?: ((text: string) => void) | false;
  /** Stops the run after the current case, and rejects with the signal's reason. */
  signal?: { throwIfAborted(): void };
}

interface Selected {
  suite: Suite;
  each: Case;
  methods: Method[];
}

const YIELD_EVERY_MS = 100;

function select(suite: Suite, tier: Tier, filter: RegExp | string): Selected[] {
  const level = TIERS.indexOf(readTier(tier));
  const pattern = new RegExp(filter);
  return suite
    .cases()
    .filter((each) => TIERS.indexOf(each.tier) <= level)
    .map((each) => {
      const methods = suite.methods.filter(({ name }) => `${name} ${each.title}`.search(pattern) >= 0);
      return { suite, each, methods };
    })
    .filter(({ methods }) => methods.length > 0);
}

async function runCase({ suite, each, methods }: Selected, subjects: Subject[]): Promise<void> {
  let call: TestCall | undefined;
  let trial: Trial | undefined;
  for (const subject of subjects) {
    const { backend } = subject;
    const runnable = methods.filter(({ name }) => {
      const lack = subject.lackForCase(name, each) ?? subject.lackedDtype((call ??= each.build()));
      if (lack) subject.recordUnsupported(name, each, lack);
      return !lack;
    });
    if (!call || runnable.length === 0) continue;

    trial ??= new Trial(suite, call, each.judge?.(call));
    const lack = subject.lackedFeature(suite, call);
    const errors = lack ? trial.runRefused(backend, runnable) : await trial.run(backend, runnable);
    runnable.forEach(({ name }, i) => {
      if (lack && !errors[i]) subject.recordUnsupported(name, each, lack);
      else subject.record(name, each.dtype, each.title, errors[i] ?? 'passed');
    });
  }
}

/** Opens the backends to test, and hands each to `add`. */
export type Opener = (add: (backend: Backend, name: string) => void) => Promise<void>;

/** Runs the cases that `claim` grants, which it is asked for by their numbers, in order and once each. */
export async function runSuites(
  open: Opener,
  { tier = 'default', filter = '', onProgress, signal }: ConformanceOptions,
  claim: (index: number) => boolean = () => true,
): Promise<Report[]> {
  const selected = SUITES.flatMap((suite) => select(suite, tier, filter));
  const subjects: Subject[] = [];
  try {
    await open((backend, name) => subjects.push(new Subject(backend, name, tier)));
    let yieldedAt = Date.now();
    let done = 0;
    for (const [index, entry] of selected.entries()) {
      if (!claim(index)) continue;
      signal?.throwIfAborted();
      await runCase(entry, subjects);
      const failed = subjects.reduce((sum, { report }) => sum + report.failed, 0);
      onProgress?.({
        done: ++done,
        total: selected.length,
        failed,
        name: `${entry.suite.name} ${entry.each.title}`,
      });
      if (Date.now() - yieldedAt < YIELD_EVERY_MS) continue;
      await new Promise((resolve) => setTimeout(resolve));
      yieldedAt = Date.now();
    }
    return subjects.map((subject) => subject.finish());
  } finally {
    for (const { backend } of subjects) backend.dispose();
  }
}

/** Gives the verdicts, and prints them. */
export function conclude(parts: Report[][], { print = console.log, mayLack }: ConformanceOptions): Report[] {
  const reports = parts[0]!.map((_, variant) =>
    mergeReports(
      parts.map((part) => part[variant]!),
      mayLack,
    ),
  );
  if (print) print(reports.map((report, i) => (i === 0 ? formatReport : formatSummary)(report)).join('\n'));
  return reports;
}

/** `undefined`, with a warning, for a variant that this machine cannot run. */
export async function openVariant({ name, create }: Variant, isQuiet = false): Promise<Backend | undefined> {
  try {
    return await create();
  } catch (error) {
    if (!hasCode(error, 'BACKEND_UNAVAILABLE')) throw error;
    if (!isQuiet) console.warn(`SKIPPED variant ${name}: ${error.message}`);
    return undefined;
  }
}

export function openOne(factory: BackendFactory): Opener {
  return async (add) => {
    const backend = await factory();
    add(backend, backend.name);
  };
}

export function openAvailable(variants: readonly Variant[], isQuiet = false): Opener {
  return async (add) => {
    let opened = 0;
    for (const variant of variants) {
      const backend = await openVariant(variant, isQuiet);
      if (!backend) continue;
      add(backend, variant.name);
      opened++;
    }
    if (opened === 0) throw new LoglikError('BACKEND_UNAVAILABLE', 'none of the variants is available');
  };
}

/** Checks a backend and prints a table of op by dtype. A failed case does not reject: look at `report.ok`. */
export async function runConformance(
  factory: BackendFactory,
  options: ConformanceOptions = {},
): Promise<Report> {
  return conclude([await runSuites(openOne(factory), options)], options)[0]!;
}

/**
 * Checks several variants, which are all open at once so that each reference is computed once.
 * One that rejects with `BACKEND_UNAVAILABLE` is left out, with a warning.
 */
export async function runVariants(
  variants: readonly Variant[],
  options: ConformanceOptions = {},
): Promise<Report[]> {
  return conclude([await runSuites(openAvailable(variants), options)], options);
}
