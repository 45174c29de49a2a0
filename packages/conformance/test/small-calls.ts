import type { Call } from '../src/call.js';
import { isHostArray, sizeOf } from '../src/host-array.js';
import { arraysOf } from '../src/invoke.js';
import { isComplex } from '../src/precision.js';
import type { Suite } from '../src/suites.js';

const ORDINARY = /^(sweep|labels|dense|probabilities|smoothing|reductions|broadcast|any diagonal) /;
const MOST_VALUES = 100;

/** In double precision, with values that are short to write. */
function widen<T>(value: T): T {
  if (!isHostArray(value)) return value;
  const data = value.data.map((x) => Math.round(x * 100) / 100);
  return { ...value, dtype: isComplex(value.dtype) ? 'complex128' : 'float64', data };
}

function widenCall({ operands, options, gradOutput }: Call): Call {
  const entries = Object.entries(options).map(([key, value]) => [key, widen(value)]);
  return {
    operands: operands.map(widen),
    options: Object.fromEntries(entries),
    gradOutput: widen(gradOutput),
  };
}

function settingsOf(title: string): string[] {
  return title.split(/[ []/).filter((word) => !/^(delivery|info|onFailure|labels=|b?float)/.test(word));
}

/**
 * Up to `count` small calls from an op's table, with no planted errors. They are chosen one at a time to bring in
 * the most settings not yet seen.
 */
export function smallCalls(suite: Suite, count: number): { title: string; call: Call }[] {
  const candidates = suite
    .cases()
    .filter(
      ({ title }) => ORDINARY.test(title) && sizeOf(JSON.parse(/\[.*?\]/.exec(title)![0])) <= MOST_VALUES,
    )
    .map(({ title, build }) => ({ title, call: build() }))
    .filter(({ call }) => arraysOf(call).every(({ data }) => data.length > 0 && data.length <= MOST_VALUES));
  const seen = new Set<string>();
  const novelty = (title: string): number => settingsOf(title).filter((word) => !seen.has(word)).length;
  const chosen: typeof candidates = [];
  while (chosen.length < count && candidates.length > 0) {
    const { title, call } = candidates.sort((a, b) => novelty(b.title) - novelty(a.title)).shift()!;
    for (const word of settingsOf(title)) seen.add(word);
    chosen.push({ title, call: widenCall(call) });
  }
  return chosen;
}
