import type { Tensor } from '@loglik/core';
import { openBackend } from './open-backend.js';
import { methodOf } from './ops/index.js';
import type { Operands } from './peers/peer.js';
import { Uploader } from './uploader.js';
import type { BackendName, Workload } from './workload.js';

/** The bytes of one call's results and workspace. A new backend's pool holds all that its first call took. */
export async function peakBytesOf(backend: BackendName, workload: Workload): Promise<number> {
  using k = await openBackend(backend);
  const method = methodOf(workload);
  const uploader = new Uploader(k);
  const operands = method.operands(workload).map((spec, seed) => uploader.tensor(spec, seed));
  const { usedBytes } = k.memory();
  method.run(k, operands as Operands<Tensor<'float32'>>, workload);
  await k.sync();
  return k.memory().reservedBytes - usedBytes;
}
