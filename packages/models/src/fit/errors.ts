import { LoglikError } from '@loglik/core';

/** Data of the right form, which no model can be fitted to. Among many series it fails only its own. */
export function invalidData(op: string, message: string, index?: number): LoglikError {
  return new LoglikError('INVALID_DATA', message, { op, index });
}

export function pastLimit(op: string, message: string): LoglikError {
  return new LoglikError('UNSUPPORTED', message, { op });
}

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}
