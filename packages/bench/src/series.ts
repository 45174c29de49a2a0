import type { StateSpaceModel } from '@loglik/core';
import { BYTES_PER_ELEMENT } from '@loglik/core/backend';
import type { Cost } from './cost.js';
import { type OperandSpec, uniform } from './operands.js';
import type { Operands } from './peers/peer.js';
import { matrixDtype } from './timed-op.js';
import { type BackendName, type Workload, workloads } from './workload.js';

type Sizes = [batch: number, steps: number, states: number, width: number];

/** Each series has a dense, stable model of its own. */
export function seriesOperands({ shape, dtype }: Workload): OperandSpec[] {
  const [batch, steps, m, p] = shape as Sizes;
  const covariance = (...axes: number[]): OperandSpec => ({ kind: 'covariance', shape: axes, dtype });
  return [
    uniform({ shape: [batch, steps, p], dtype }),
    uniform({ shape: [batch, 1, m, m], dtype }, 0, 1 / m),
    covariance(batch, 1, m, m),
    uniform({ shape: [batch, 1, p, m], dtype }, -1, 1),
    covariance(batch, 1, p, p),
    uniform({ shape: [batch, m], dtype }, -1, 1),
    covariance(batch, m, m),
  ];
}

export function modelOf<T>(operands: Operands<T>): StateSpaceModel<T> & { transition: T } {
  const [, transition, processNoise, observation, observationNoise, initialMean, initialCovariance] =
    operands;
  return { transition, processNoise, observation, observationNoise, initialMean, initialCovariance };
}

/** Of `products` of m × m matrices a step. It leaves out that the steps wait on each other. */
export function seriesCost({ shape, dtype }: Workload, products: number, writesStates: boolean): Cost {
  const [batch, steps, m, p] = shape as Sizes;
  const numbers = writesStates ? p + m * (m + 1) : 2 * p;
  return {
    bytes: batch * steps * numbers * BYTES_PER_ELEMENT[dtype],
    flops: 2 * products * batch * steps * m ** 3,
  };
}

/** How many short series there are, and how many seasonal ones. */
const BATCHES: Record<BackendName, [number, number]> = {
  cuda: [65_536, 4096],
  webgpu: [16_384, 512],
  cpu: [2048, 64],
  wasm: [256, 16],
};

export function seriesWorkloads(method: string, backend: BackendName): Workload[] {
  const [short, seasonal] = BATCHES[backend];
  const group = 'State-space models';
  return [
    ...workloads(group, method, 'float32', [short, 256, 4, 2]),
    ...workloads(group, method, matrixDtype(backend), [seasonal, 512, 13, 1], [1, 20_000, 2, 1]),
  ];
}
