import { OPS, methodOf } from './ops/index.js';
import type { TimedMethod } from './timed-op.js';
import {
  type BackendName,
  SMALL_CALLS,
  WORKLOAD_DTYPES,
  type Workload,
  nameOf,
  workloads,
} from './workload.js';

/** Every op's workloads, each once, and then the small calls. */
export function mainSuite(backend: BackendName): Workload[] {
  const all = OPS.flatMap((op) => op.workloads(backend));
  const names = all.map(nameOf);
  return all
    .filter((workload, i) => names.indexOf(nameOf(workload)) === i)
    .sort((a, b) => Number(a.group === SMALL_CALLS) - Number(b.group === SMALL_CALLS));
}

/** The groups whose shapes are varied enough to be summed up in one figure. */
export const HEADLINE_GROUPS = [...new Set(OPS.flatMap((op) => op.headline ?? []))];

const SHAPE_RULES: Record<TimedMethod['input'], { rule: string; fits(shape: number[]): boolean }> = {
  elements: { rule: 'an axis', fits: (shape) => shape.length >= 1 },
  classes: { rule: 'its classes on a second axis', fits: (shape) => shape.length >= 2 },
  rows: { rule: 'two axes', fits: (shape) => shape.length === 2 },
  matrices: { rule: 'two last axes of one size', fits: (shape) => shape.at(-1) === shape.at(-2) },
  product: { rule: 'any batch, then rows, depth and columns', fits: (shape) => shape.length >= 3 },
  layer: { rule: 'rows, features and classes', fits: (shape) => shape.length === 3 },
  mixture: { rule: 'components, rows and the size of a row', fits: (shape) => shape.length === 3 },
  utterances: { rule: 'a batch, frames, classes and labels', fits: (shape) => shape.length === 4 },
  points: { rule: 'a batch, points and features', fits: (shape) => shape.length === 3 },
  series: { rule: 'a batch, steps, states and the numbers of a step', fits: (shape) => shape.length === 4 },
};

/** The inverse of `nameOf`. */
export function parseWorkload(name: string): Workload {
  const [, method = '', sizes = '', dtypeName] =
    /^(\S+) \[([1-9]\d*(?:, ?[1-9]\d*)*)\] (\w+)$/.exec(name) ?? [];
  if (!method) throw new Error(`A workload looks like "nllLoss:mean [1000000,30] float32"; got "${name}"`);
  const dtype = WORKLOAD_DTYPES.find((each) => each === dtypeName);
  if (!dtype) throw new Error(`The dtype of "${name}" must be one of ${WORKLOAD_DTYPES.join(', ')}`);

  const workload = workloads('Named workloads', method, dtype, sizes.split(',').map(Number))[0]!;
  const { variant, shape } = workload;
  const { variants = [], input } = methodOf(workload);
  if (variant !== undefined && !variants.includes(variant))
    throw new Error(`${workload.op} has no variant "${variant}". It has: ${variants.join(', ') || 'none'}`);
  const { rule, fits } = SHAPE_RULES[input];
  if (!fits(shape)) throw new Error(`The shape of "${name}" must have ${rule}`);
  return workload;
}

export const THREAD_SUITE: readonly Workload[] = [
  ...workloads(
    'Cross-entropy',
    'crossEntropyWithGrad',
    'float32',
    [1_000_000, 30],
    [2, 19, 512, 512],
    [512, 32000],
  ),
  ...workloads('Focal loss', 'focalLossWithGrad', 'float32', [120_000, 80]),
  ...workloads('Gaussian NLL', 'gaussianNllLossWithGrad:tensor', 'float32', [2 ** 22]),
  ...workloads('Cholesky inverse', 'choleskyInverse', 'float64', [65536, 8, 8], [32, 512, 512], [2048, 2048]),
  ...workloads('Cholesky', 'cholesky', 'float64', [2048, 2048]),
];

/** Small enough for a phone, and in `float32`, which every backend has. */
export const SHORT_SUITE: readonly Workload[] = [
  ...workloads('Cross-entropy', 'crossEntropyWithGrad', 'float32', [50_000, 30], [64, 32000]),
  ...workloads('Focal loss', 'focalLossWithGrad', 'float32', [20_000, 80]),
  ...workloads('Gaussian NLL', 'gaussianNllLossWithGrad:tensor', 'float32', [2 ** 20]),
  ...workloads('Cholesky inverse', 'choleskyInverse', 'float32', [256, 32, 32], [256, 256]),
];
