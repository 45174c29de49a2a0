import { arraysOf } from '../src/invoke.js';
import { isComplex } from '../src/precision.js';
import { mapArrays, type TestCall } from '../src/test-call.js';
import type { Suite } from '../src/tested-op.js';

const MOST_VALUES = 100;
const CALLS_PER_OP = 14;

/** In double precision, with values that are short to write. */
function widen<T>(value: T): T {
  return mapArrays(value, ({ shape, dtype, data }) => ({
    shape,
    dtype: isComplex(dtype) ? 'complex128' : 'float64',
    data: data.map((x) => (Number.isInteger(x) ? x : Math.round(x * 100) / 100)),
  })) as T;
}

function widenCall({ operands, options, gradOutput }: TestCall): TestCall {
  const entries = Object.entries(options).flatMap(([key, value]) =>
    key === 'dtype' ? [] : [[key, widen(value)]],
  );
  return {
    operands: operands.map(widen),
    options: Object.fromEntries(entries),
    gradOutput: widen(gradOutput),
  };
}

/** The words of a title that still mean something in double precision. */
function settingsOf(title: string): string[] {
  return title
    .split(/[ []/)
    .filter((word) => !/^(delivery|info|onFailure|labels=|to=|weightDtype|b?float)/.test(word))
    .map((word) => word.replace(/=(b?float|u?int)\d+/, '=tensor'));
}

/** Small calls from an op's table, with no planted values, each chosen to bring in the most settings not yet seen. */
export function smallCalls(suite: Suite): { title: string; call: TestCall }[] {
  const candidates = suite
    .cases()
    .filter(({ isOrdinary, size }) => isOrdinary && size <= MOST_VALUES)
    .map(({ title, build }) => ({ title, call: build() }))
    .filter(({ call }) => arraysOf(call).every(({ data }) => data.length > 0 && data.length <= MOST_VALUES));
  const seen = new Set<string>();
  const novelty = (title: string): number => settingsOf(title).filter((word) => !seen.has(word)).length;
  const chosen: typeof candidates = [];
  while (chosen.length < CALLS_PER_OP && candidates.length > 0) {
    const { title, call } = candidates.sort((a, b) => novelty(b.title) - novelty(a.title)).shift()!;
    for (const word of settingsOf(title)) seen.add(word);
    chosen.push({ title, call: widenCall(call) });
  }
  return chosen;
}
