import { LoglikError, type ErrorCode } from '@loglik/core';

export function expect(condition: unknown, problem: string): asserts condition {
  if (!condition) throw new Error(problem);
}

export function hasCode(error: unknown, code: ErrorCode): error is LoglikError {
  return error instanceof LoglikError && error.code === code;
}

export function toError(thrown: unknown): Error {
  return thrown instanceof Error ? thrown : new Error(String(thrown));
}

/** What `attempt` throws or rejects with, or `undefined`. */
export async function errorOf(attempt: () => unknown): Promise<unknown> {
  try {
    await attempt();
    return undefined;
  } catch (error) {
    return error;
  }
}
