// The bare copy and fill rates, which set the floors of WebGPU and WebAssembly.
import { type BackendName, type Workload, sizeOf } from '../workload.js';
import type { Forms, HostData, Peer } from './peer.js';

type Platform<T> = Peer<T> & { forms(workload: Workload): Forms<T> };

const typedArrays: Platform<HostData> = {
  dtypes: ['float32'],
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

const COPY_SHADER = `
  @group(0) @binding(0) var<storage> input: array<vec4u>;
  @group(0) @binding(1) var<storage, read_write> out: array<vec4u>;
  @compute @workgroup_size(256) fn main(@builtin(global_invocation_id) id: vec3u) {
    let i = id.y * 65536 + id.x;
    out[i] = input[i];
  }`;

async function gpuBuffers(): Promise<Platform<GPUBuffer>> {
  const adapter = await navigator.gpu.requestAdapter({ powerPreference: 'high-performance' });
  if (!adapter) throw new Error('WebGPU has no adapter');
  const { maxBufferSize, maxStorageBufferBindingSize } = adapter.limits;
  const device = await adapter.requestDevice({
    requiredLimits: { maxBufferSize, maxStorageBufferBindingSize },
  });
  const pipeline = device.createComputePipeline({
    layout: 'auto',
    compute: { module: device.createShaderModule({ code: COPY_SHADER }) },
  });

  function allocate(size: number): GPUBuffer {
    if (size > maxStorageBufferBindingSize) throw new Error(`the adapter has no buffers of ${size} bytes`);
    return device.createBuffer({
      size,
      usage: GPUBufferUsage.STORAGE | GPUBufferUsage.COPY_SRC | GPUBufferUsage.COPY_DST,
    });
  }

  const submitting =
    (encode: (encoder: GPUCommandEncoder, input: GPUBuffer) => void) =>
    (input: GPUBuffer): GPUBuffer[] => {
      const encoder = device.createCommandEncoder();
      encode(encoder, input);
      device.queue.submit([encoder.finish()]);
      return [];
    };

  return {
    dtypes: ['float32'],
    forms({ op, shape }): Forms<GPUBuffer> {
      if (op !== 'copy') return {};
      const out = allocate(4 * sizeOf(shape));
      return {
        copyBufferToBuffer: submitting((encoder, input) =>
          encoder.copyBufferToBuffer(input, 0, out, 0, out.size),
        ),
        shader: submitting((encoder, input) => {
          const entries = [input, out].map((buffer, binding) => ({ binding, resource: { buffer } }));
          const pass = encoder.beginComputePass();
          pass.setPipeline(pipeline);
          pass.setBindGroup(0, device.createBindGroup({ layout: pipeline.getBindGroupLayout(0), entries }));
          pass.dispatchWorkgroups(256, out.size / 16 / 65536);
          pass.end();
        }),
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

export const open = async (backend: BackendName): Promise<Platform<unknown>> =>
  backend === 'webgpu' ? gpuBuffers() : typedArrays;
