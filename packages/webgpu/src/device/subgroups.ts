import { COPY_DST, COPY_SRC, MAP_READ, STORAGE } from './flags.js';
import probe from '../wgsl/subgroup-probe.wgsl';

/**
 * How many consecutive invocations kernels may take to share a subgroup, or 0. Devices fill subgroups in the order
 * of `local_invocation_index`, but WGSL does not promise it, so a small shader asks this one.
 */
export async function usableSubgroup(device: GPUDevice): Promise<number> {
  const size = Math.min(device.adapterInfo?.subgroupMinSize ?? 0, 32);
  if (!device.features.has('subgroups') || size < 4) return 0;

  device.pushErrorScope('validation');
  const verdict = device.createBuffer({ size: 4, usage: STORAGE | COPY_SRC });
  const staging = device.createBuffer({ size: 4, usage: MAP_READ | COPY_DST });
  const pipeline = device.createComputePipeline({
    layout: 'auto',
    compute: { module: device.createShaderModule({ code: probe }), constants: { SUBGROUP: size } },
  });
  const entries = [{ binding: 0, resource: { buffer: verdict } }];
  const encoder = device.createCommandEncoder();
  const pass = encoder.beginComputePass();
  pass.setPipeline(pipeline);
  pass.setBindGroup(0, device.createBindGroup({ layout: pipeline.getBindGroupLayout(0), entries }));
  pass.dispatchWorkgroups(1);
  pass.end();
  encoder.copyBufferToBuffer(verdict, 0, staging, 0, 4);
  device.queue.submit([encoder.finish()]);
  try {
    await Promise.all([staging.mapAsync(MAP_READ), device.popErrorScope()]);
    return new Uint32Array(staging.getMappedRange())[0] === 256 ? size : 0;
  } catch {
    // The device is lost, which the backend's first use reports.
    return 0;
  } finally {
    verdict.destroy();
    staging.destroy();
  }
}
