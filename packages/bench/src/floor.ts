import { BYTES_PER_ELEMENT } from '@loglik/core/backend';
import { type BackendName, type CeilingOp, type Workload, type WorkloadDtype, sizeOf } from './workload.js';

/** What the machine was measured to do. A rate is absent if nothing could measure it. */
export interface Ceilings {
  /** Bytes read plus bytes written. */
  copyGBs?: number;
  fillGBs?: number;
  float32GFs?: number;
  float64GFs?: number;
}

/** The least that any method must do. */
export interface Cost {
  bytes: number;
  flops: number;
}

const LABEL_BYTES = 8;
/** Fetching one scattered element moves at least this much. */
const SECTOR_BYTES = 32;

export function costOf({ op, variant, shape, dtype }: Workload): Cost {
  const size = sizeOf(shape);
  const input = size * BYTES_PER_ELEMENT[dtype];
  const positions = size / (shape[1] ?? 1);
  const classLoss = (passes: number): Cost => ({ bytes: passes * input + positions * LABEL_BYTES, flops: 0 });

  const n = shape.at(-1)!;
  const columns = variant === 'square' ? 1 : 1 / n;
  // In whole matrices, of which a triangle is half, and in multiples of n³.
  const matrix = (matrices: number, cubes: number): Cost => ({
    bytes: matrices * input,
    flops: cubes * size * n * (dtype === 'complex128' ? 4 : 1),
  });

  switch (op) {
    case 'nllLoss':
      return { bytes: positions * (SECTOR_BYTES + LABEL_BYTES), flops: 0 };
    case 'nllLossBackward':
      return classLoss(1);
    case 'nllLossBackward+logSoftmaxBackward':
      return classLoss(4);
    case 'crossEntropyWithGrad':
    case 'focalLossWithGrad':
      return classLoss(2);
    case 'gaussianNllLossWithGrad':
      return { bytes: (variant === 'number' ? 3 : 5) * input, flops: 0 };
    case 'cholesky':
      return matrix(1.5, 1 / 3);
    case 'choleskyInverse':
      return matrix(1.5, 2 / 3);
    case 'choleskySolve':
      return matrix(0.5 + 2 * columns, 2 * columns);
    case 'choleskyBackward':
      return matrix(2, 2 / 3);
    case 'choleskyInverseBackward':
      return matrix(2.5, 4 / 3);
    case 'choleskySolveBackward':
      return matrix(1.5 + 3 * columns, 6 * columns);
    case 'multivariateGaussianNllLossWithGrad':
      return matrix(1.5 + 3 * columns, 1);
  }
}

/** In microseconds: the larger of the fewest bytes at the copy rate and the fewest flops at the matrix rate. */
export function floorOf(
  workload: Workload,
  { copyGBs, fillGBs, float32GFs, float64GFs }: Ceilings,
): number | null {
  const { bytes, flops } = costOf(workload);
  const byteRate = workload.op === 'nllLossBackward' ? (fillGBs ?? copyGBs) : copyGBs;
  const flopRate = workload.dtype === 'float32' ? float32GFs : float64GFs;
  if (!byteRate || (flops > 0 && !flopRate)) return null;
  return Math.max(bytes / byteRate, flops / (flopRate ?? 1)) / 1e3;
}

/** The workloads whose times give the ceilings, sized to defeat the caches. */
export function ceilingWorkloads(backend: BackendName): Workload<CeilingOp>[] {
  const [elements, n] = {
    cuda: [2 ** 28, 4096],
    webgpu: [2 ** 27, 2048],
    cpu: [2 ** 26, 2048],
    wasm: [2 ** 25, 512],
  }[backend];
  const workload = (op: CeilingOp, dtype: WorkloadDtype, ...shape: number[]): Workload<CeilingOp> => ({
    group: 'Ceilings',
    op,
    dtype,
    shape,
  });
  return [
    workload('copy', 'float32', elements!),
    workload('fill', 'float32', elements!),
    workload('matmul', 'float32', n!, n!),
    ...(backend === 'webgpu' || backend === 'wasm' ? [] : [workload('matmul', 'float64', n!, n!)]),
  ];
}

export function ceilingFrom({ op, shape, dtype }: Workload<CeilingOp>, microseconds: number): Ceilings {
  const size = sizeOf(shape);
  const billionsPerSecond = (amount: number): number => amount / microseconds / 1e3;
  if (op === 'matmul') return { [`${dtype}GFs`]: billionsPerSecond(2 * size * shape[0]!) };
  return { [`${op}GBs`]: billionsPerSecond((op === 'copy' ? 2 : 1) * size * BYTES_PER_ELEMENT[dtype]) };
}
