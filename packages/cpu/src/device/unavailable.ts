import { LoglikError } from '@loglik/core';

export function unavailable(message: string, cause?: unknown): LoglikError {
  return new LoglikError('BACKEND_UNAVAILABLE', message, { op: 'createCpu', cause });
}
