// The bare copy and fill rates, which set the floors of WebGPU and WebAssembly.
import { sizeOf } from '../workload.js';
import type { Forms, HostData, OpenPeer, Peer } from './peer.js';

const typedArrays: Peer<HostData> = {
  forms({ op, shape }): Forms<HostData> {
    if (op !== 'copy' && op !== 'fill') return {};
    const out = new Uint8Array(4 * sizeOf(shape));
    const run = (input: HostData): void =>
      void (op === 'copy' ? out.set(new Uint8Array(input.buffer)) : out.fill(1));
    return { 'typed array': (input) => (run(input), []) };
  },
  upload: (data) => data,
  read: async (data) => data,
  dispose() {},
};

async function gpuBuffers(): Promise<Peer<GPUBuffer>> {
  const adapter = await navigator.gpu.requestAdapter({ powerPreference: 'high-performance' });
  if (!adapter) throw new Error('WebGPU has no adapter');
  const device = await adapter.requestDevice({
    requiredLimits: { maxBufferSize: adapter.limits.maxBufferSize },
  });
  const allocate = (size: number): GPUBuffer => {
    if (size > device.limits.maxBufferSize) throw new Error(`the adapter has no buffers of ${size} bytes`);
    return device.createBuffer({ size, usage: GPUBufferUsage.COPY_SRC | GPUBufferUsage.COPY_DST });
  };
  return {
    forms({ op, shape }): Forms<GPUBuffer> {
      if (op !== 'copy') return {};
      const out = allocate(4 * sizeOf(shape));
      return {
        copyBufferToBuffer(input) {
          const encoder = device.createCommandEncoder();
          encoder.copyBufferToBuffer(input, 0, out, 0, out.size);
          device.queue.submit([encoder.finish()]);
          return [];
        },
      };
    },
    upload(data) {
      const buffer = allocate(data.byteLength);
      device.queue.writeBuffer(buffer, 0, data.buffer);
      return buffer;
    },
    read: async () => [],
    dispose: (buffer) => buffer.destroy(),
    sync: () => device.queue.onSubmittedWorkDone(),
  };
}

export const open: OpenPeer = async (backend) => (backend === 'webgpu' ? gpuBuffers() : typedArrays);
