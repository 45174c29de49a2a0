import { LoglikError, type ErrorCode } from '@loglik/core';
import { expect, test } from 'vitest';

/** Says loudly that a suite cannot run here, or fails it if `LOGLIK_REQUIRE` lists what it needs. */
export function skipLoudly(needed: string, reason: string): void {
  const title = `needs ${needed}: ${reason}`;
  if (process.env.LOGLIK_REQUIRE?.split(',').includes(needed)) return test(title, () => expect.fail(title));
  console.warn(`SKIPPED: ${title}`);
  test.skip(title, () => {});
}

/** Expects the call itself to throw a `LoglikError` whose message has each of `words`. */
export function expectRefusal(call: () => unknown, code: ErrorCode, ...words: string[]): void {
  let thrown: unknown;
  try {
    call();
  } catch (error) {
    thrown = error;
  }
  expect(thrown).toBeInstanceOf(LoglikError);
  expect(thrown).toMatchObject({ code });
  for (const word of words) expect((thrown as Error).message).toContain(word);
}

/** A backend or value with its types removed, as a JavaScript caller has it. */
// oxlint-disable-next-line typescript/no-explicit-any
export const untyped = (value: unknown): any => value;

export const f32 = (values: number[], shape = [values.length]) => ({
  data: Float32Array.from(values),
  shape,
});
