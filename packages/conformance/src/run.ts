import { LoglikError, type Backend } from '@loglik/core';
import { TIERS, readTier, type Case, type Tier } from './cases/case.js';
import { hasCode } from './problems.js';
import { formatReport, formatSummary, type Report } from './report.js';
import { Subject } from './subject.js';
import { SUITES, type Method, type Suite } from './suites.js';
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

function select(tier: Tier, filter: RegExp | string): Selected[] {
  const level = TIERS.indexOf(readTier(tier));
  const pattern = new RegExp(filter);
  return SUITES.flatMap((suite) =>
    suite
      .cases()
      .filter((each) => TIERS.indexOf(each.tier) <= level)
      .map((each) => {
        const methods = suite.methods.filter(({ name }) => `${name} ${each.title}`.search(pattern) >= 0);
        return { suite, each, methods };
      })
      .filter(({ methods }) => methods.length > 0),
  );
}

async function runCase({ suite, each, methods }: Selected, subjects: Subject[]): Promise<void> {
  const { dtype, title } = each;
  const isWanted = subjects.some((subject) => methods.some(({ name }) => subject.supports(name, dtype)));
  const call = isWanted ? each.build() : undefined;
  let trial: Trial | undefined;
  for (const subject of subjects) {
    const runnable =
      call && subject.canHold(call) ? methods.filter(({ name }) => subject.supports(name, dtype)) : [];
    if (runnable.length > 0) trial ??= new Trial(suite, call!, each.judge?.(call!));
    const errors = runnable.length > 0 ? await trial!.run(subject.backend, runnable) : [];
    for (const method of methods) {
      const error = errors[runnable.indexOf(method)];
      const isUnsupported = !runnable.includes(method) || (error && subject.isExcused(call!, error));
      subject.record(method.name, dtype, title, isUnsupported ? 'unsupported' : (error ?? 'passed'));
    }
  }
}

async function run(open: (tier: Tier, subjects: Subject[]) => Promise<void>, options: ConformanceOptions) {
  const { tier = 'default', filter = '', onProgress, print = console.log, signal } = options;
  const selected = select(tier, filter);
  const subjects: Subject[] = [];
  try {
    await open(tier, subjects);
    let yieldedAt = Date.now();
    for (const [index, entry] of selected.entries()) {
      signal?.throwIfAborted();
      await runCase(entry, subjects);
      const failed = subjects.reduce((total, { report }) => total + report.failed, 0);
      onProgress?.({
        done: index + 1,
        total: selected.length,
        failed,
        name: `${entry.suite.name} ${entry.each.title}`,
      });
      if (Date.now() - yieldedAt < YIELD_EVERY_MS) continue;
      await new Promise((resolve) => setTimeout(resolve));
      yieldedAt = Date.now();
    }
    const reports = subjects.map((subject) => subject.finish());
    if (print) print(reports.map((report, i) => (i === 0 ? formatReport : formatSummary)(report)).join('\n'));
    return reports;
  } finally {
    for (const { backend } of subjects) backend.dispose();
  }
}

/** `undefined`, with a warning, for a variant that this machine cannot run. */
export async function openVariant({ name, create }: Variant): Promise<Backend | undefined> {
  try {
    return await create();
  } catch (error) {
    if (!hasCode(error, 'BACKEND_UNAVAILABLE')) throw error;
    console.warn(`SKIPPED variant ${name}: ${error.message}`);
    return undefined;
  }
}

/** Checks a backend and prints a table of op by dtype. A failed case does not reject: look at `report.ok`. */
export async function runConformance(
  factory: BackendFactory,
  options: ConformanceOptions = {},
): Promise<Report> {
  const [report] = await run(async (tier, subjects) => {
    const backend = await factory();
    subjects.push(new Subject(backend, backend.name, tier));
  }, options);
  return report!;
}

/**
 * Checks several variants, which are all open at once so that each reference is computed once.
 * One that rejects with `BACKEND_UNAVAILABLE` is left out, with a warning.
 */
export function runVariants(
  variants: readonly Variant[],
  options: ConformanceOptions = {},
): Promise<Report[]> {
  return run(async (tier, subjects) => {
    for (const variant of variants) {
      const backend = await openVariant(variant);
      if (backend) subjects.push(new Subject(backend, variant.name, tier));
    }
    if (subjects.length === 0)
      throw new LoglikError('BACKEND_UNAVAILABLE', 'none of the variants is available');
  }, options);
}
