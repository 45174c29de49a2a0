import { describe, invalidArgument, numberOption, readOptions } from '@loglik/core/backend';

export interface Progress {
  /** Counts from 1. It counts rounds of evaluations, where several searches run together or in turn. */
  iteration: number;
  /** What is being minimised, in the fit's internal units. It is summed over the series that are still being fitted. */
  value: number;
}

/** The options of every fit. */
export interface FitOptions {
  /** For each search. A fit that reaches it has `converged: false`. */
  maxIterations?: number;
  /** How little improvement must be left for a search to stop. Each fit's page gives its meaning and default. */
  tolerance?: number;
  /** Aborting rejects the fit with the signal's reason. */
  signal?: AbortSignal;
  /** Called after each step. */
  onProgress?: (progress: Progress) => void;
}

export type Fields = Readonly<Record<string, unknown>>;

export interface Limits {
  readonly maxIterations: number;
  readonly tolerance: number;
}

export interface Rule {
  readonly words: string;
  holds(value: number): boolean;
}

export const POSITIVE: Rule = { words: 'a finite number above 0', holds: (x) => x > 0 && x < Infinity };
export const NOT_NEGATIVE: Rule = {
  words: 'a finite number, 0 or more',
  holds: (x) => x >= 0 && x < Infinity,
};

export function wholeNumber(least: number, most: number = 2 ** 31 - 1): Rule {
  return {
    words: `a whole number from ${least} to ${most}`,
    holds: (x) => Number.isInteger(x) && x >= least && x <= most,
  };
}

export const SEED: Rule = wholeNumber(0, 2 ** 32 - 1);

export function readFitOptions(op: string, given: unknown, own: readonly string[]): Fields {
  const options = readOptions(op, given, [...own, 'maxIterations', 'tolerance', 'signal', 'onProgress']);
  const { signal, onProgress } = options;
  if (signal != null && typeof (signal as AbortSignal).throwIfAborted !== 'function')
    throw invalidArgument(
      op,
      `signal must be an AbortSignal, such as controller.signal, got ${describe(signal)}`,
    );
  if (onProgress != null && typeof onProgress !== 'function')
    throw invalidArgument(op, `onProgress must be a function, got ${describe(onProgress)}`);
  return options;
}

export function readLimits(op: string, options: Fields, defaults: Limits): Limits {
  return {
    maxIterations: numberOption(
      op,
      'maxIterations',
      options.maxIterations,
      defaults.maxIterations,
      wholeNumber(0),
    ),
    tolerance: numberOption(op, 'tolerance', options.tolerance, defaults.tolerance, POSITIVE),
  };
}

export function requiredNumber(op: string, name: string, value: unknown, rule: Rule): number {
  if (value === undefined) throw invalidArgument(op, `${name} must be ${rule.words}, got undefined`);
  return numberOption(op, name, value, 0, rule);
}
