import { type ErrorCode, LoglikError } from '@loglik/core';

export function unavailable(message: string, cause?: unknown): LoglikError {
  return new LoglikError('BACKEND_UNAVAILABLE', message, { op: 'createCuda', cause });
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message.split('\n')[0]! : String(error);
}

/** `results` are values of the driver's `CUresult`. */
type Verdict = readonly [results: readonly number[], code: ErrorCode, remedy: string];

const OUT_OF_MEMORY = 2;
const RESTART = 'CUDA cannot be used again in this process, so restart it';

const VERDICTS: readonly Verdict[] = [
  [[OUT_OF_MEMORY], 'OUT_OF_MEMORY', 'dispose tensors that are no longer needed, or use a smaller batch'],
  [
    [702],
    'DEVICE_LOST',
    `a display's watchdog stopped a kernel. ${RESTART}, and use smaller calls or a card with no display`,
  ],
  // Faults of a kernel, which may be another library's, and of the memory.
  [[214, 226, 700, 710, 714, 715, 716, 717, 718, 719, 721], 'DEVICE_LOST', RESTART],
  [
    [221, 222, 223],
    'UNSUPPORTED',
    "the driver cannot compile this op's kernels for this card; update it, and leave its PTX compiler on",
  ],
  [[209, 701, 801, 912], 'UNSUPPORTED', 'this card cannot run the call. The backend still works'],
  [
    [1, 400],
    'INVALID_ARGUMENT',
    'check that the stream and any wrapped pointers are still alive. The device still works',
  ],
  [
    [900, 901, 906],
    'INVALID_ARGUMENT',
    'a graph is being captured, which loglik cannot take part in. The device still works',
  ],
];

export function fromDriver(error: unknown): LoglikError {
  if (error instanceof LoglikError) return error;
  const result = error instanceof RangeError ? OUT_OF_MEMORY : (error as { result: number }).result;
  const [, code = 'DEVICE_LOST', remedy = 'open a new backend, and if that fails, restart the process'] =
    VERDICTS.find(([results]) => results.includes(result)) ?? [];
  return new LoglikError(code, `${messageOf(error)}; ${remedy}`, { cause: error });
}
