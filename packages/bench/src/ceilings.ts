// The copy, fill and product whose rates set the floors.
import { BYTES_PER_ELEMENT } from '@loglik/core/backend';
import { uniform } from './operands.js';
import type { PeerMethod } from './timed-op.js';
import { type BackendName, type Workload, sizeOf, workloads } from './workload.js';

/** What the machine was measured to do. A rate is absent if nothing could measure it. */
export interface Ceilings {
  /** Bytes read plus bytes written. */
  copyGBs?: number;
  fillGBs?: number;
  /** On tensor cores. Elsewhere, 16-bit numbers are multiplied as `float32`. */
  bfloat16GFs?: number;
  float32GFs?: number;
  float64GFs?: number;
}

export const CEILINGS = 'Ceilings';

export const CEILING_METHODS: Record<string, PeerMethod> = {
  copy: { operands: (workload) => [uniform(workload)] },
  fill: { operands: (workload) => [uniform(workload)] },
  product: {
    operands: (workload) => [uniform(workload), uniform(workload)],
    tfjs: ({ tf }) => ({ matMul: (a, b) => [tf.matMul(a, b)] }),
    jaxJs: ({ np }) => ({ matmul: (a, b) => [np.matmul(a, b)] }),
  },
};

/** Sized to defeat the caches. */
export function ceilingWorkloads(backend: BackendName): Workload[] {
  const { elements, n } = {
    cuda: { elements: 2 ** 28, n: 4096 },
    webgpu: { elements: 2 ** 27, n: 2048 },
    cpu: { elements: 2 ** 26, n: 2048 },
    wasm: { elements: 2 ** 25, n: 512 },
  }[backend];
  return [
    ...workloads(CEILINGS, 'copy', 'float32', [elements]),
    ...workloads(CEILINGS, 'fill', 'float32', [elements]),
    ...workloads(CEILINGS, 'product', 'float32', [n, n]),
    ...(backend === 'webgpu' || backend === 'wasm' ? [] : workloads(CEILINGS, 'product', 'float64', [n, n])),
    ...(backend === 'cuda' ? workloads(CEILINGS, 'product', 'bfloat16', [n, n]) : []),
  ];
}

export function ceilingFrom({ op, shape, dtype }: Workload, microseconds: number): Ceilings {
  const size = sizeOf(shape);
  const billionsPerSecond = (amount: number): number => amount / microseconds / 1e3;
  if (op === 'product') return { [`${dtype}GFs`]: billionsPerSecond(2 * size * shape[0]!) };
  return { [`${op}GBs`]: billionsPerSecond((op === 'copy' ? 2 : 1) * size * BYTES_PER_ELEMENT[dtype]) };
}
