import { runConformance } from '@loglik/conformance';
import { LoglikError, createCpu, type Backend, type Tensor } from '@loglik/cpu';
import { createCuda } from '@loglik/cuda-node';
import { createWebGpu } from '@loglik/webgpu';

async function step(k: Backend): Promise<number> {
  const { loss, grad } = k.crossEntropyWithGrad([[1, 2, 3]], [0], { reduction: 'sum' });
  const shape: readonly number[] = grad.shape;
  // @ts-expect-error: there is no such reduction.
  k.crossEntropy([[1, 2, 3]], [0], { reduction: 'median' });
  // @ts-expect-error: a tensor is not a number.
  const wrong: number = loss;
  return (await loss.item()) + shape.length + wrong;
}

export async function main(): Promise<[Tensor, GPUBuffer, bigint, number]> {
  const [cpu, webgpu, cuda] = await Promise.all([createCpu({ threads: 2 }), createWebGpu(), createCuda()]);
  await Promise.all([cpu, webgpu, cuda].map(step));
  const { passed } = await runConformance(createCpu);
  return [cpu.cholesky([[4]]), webgpu.tensor([1]).buffer, cuda.tensor([1]).pointer, passed];
}

export const codeOf = (error: unknown): string => (error instanceof LoglikError ? error.code : '');
