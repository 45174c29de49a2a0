import { runConformance, type Report, type Tier } from '@loglik/conformance';
import { createCpu } from '@loglik/cpu';
import { createWebGpu } from '@loglik/webgpu';
import { OWN_LACKS } from '../../conformance/src/lacks.js';

export interface Request {
  backend: 'cpu' | 'webgpu';
  tier: Tier;
  filter?: string;
}

export interface Answer {
  report: Report;
  progressCalls: number;
}

export async function check({ backend, tier, filter }: Request): Promise<Answer> {
  let progressCalls = 0;
  const factory = backend === 'cpu' ? createCpu : createWebGpu;
  const report = await runConformance(factory, {
    tier,
    filter,
    mayLack: OWN_LACKS[backend],
    print: false,
    onProgress: () => progressCalls++,
  });
  return { report, progressCalls };
}
