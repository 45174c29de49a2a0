import { createWebGpu } from '@loglik/webgpu';
import { env, InferenceSession, Tensor } from 'onnxruntime-web/webgpu';

/** Runs a model of one row of logits, and takes its loss where the output lies. */
export async function scoreOnGpu(
  model: number[],
  input: number[],
  label: number,
): Promise<{ loss: number; location: string }> {
  env.logLevel = 'fatal';
  const options = { executionProviders: ['webgpu'], preferredOutputLocation: 'gpu-buffer' } as const;
  const session = await InferenceSession.create(Uint8Array.from(model), options);
  const output = (await session.run({ x: new Tensor('float32', input, [1, input.length]) })).y!;

  using k = await createWebGpu({ device: await env.webgpu.device });
  const logits = k.wrap({ buffer: output.gpuBuffer, shape: output.dims, dtype: output.type as 'float32' });
  const loss = k.crossEntropy(logits, [label]);
  const { location } = output;
  output.dispose();
  return { loss: await loss.item(), location };
}
