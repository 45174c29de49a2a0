export const WORKLOAD_DTYPES = ['float16', 'bfloat16', 'float32', 'float64', 'complex128'] as const;
export type WorkloadDtype = (typeof WORKLOAD_DTYPES)[number];

export interface Workload {
  /** The method that is called, or two that are joined by `+`. */
  op: string;
  /** Such as a reduction, the form of a variance, or the form of a solve's right-hand side. */
  variant?: string;
  /** What it describes depends on the method: see `TimedMethod.input`. */
  shape: number[];
  dtype: WorkloadDtype;
  /** The heading that it appears under. */
  group: string;
}

export const BACKEND_NAMES = ['cpu', 'wasm', 'webgpu', 'cuda'] as const;
export type BackendName = (typeof BACKEND_NAMES)[number];

/** Here a GPU peer is timed with its host work, which is what the group is about. */
export const SMALL_CALLS = 'Small calls';

export const USES_OF_A_FACTOR = 'Triangular solve and log-determinant';

export const sizeOf = (shape: readonly number[]): number => shape.reduce((a, b) => a * b, 1);

export function nameOf({ op, variant, shape, dtype }: Workload): string {
  return `${op}${variant ? `:${variant}` : ''} [${shape}] ${dtype}`;
}

/** One workload a shape. `name` is a method, with any variant after a colon. */
export function workloads(
  group: string,
  name: string,
  dtype: WorkloadDtype,
  ...shapes: number[][]
): Workload[] {
  const [op = '', variant] = name.split(':');
  return shapes.map((shape) => ({ group, op, variant, shape, dtype }));
}
