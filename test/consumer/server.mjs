// A server's program, for bundlers: its imports are static, and it has no top-level await.
import { createCpu } from '@loglik/cpu';
import { createCuda } from '@loglik/cuda-node';
import { fitArima } from '@loglik/models';
import { createWebGpu } from '@loglik/webgpu';

async function tryFit(create) {
  const k = await create();
  const { variance } = await fitArima(k, [0, 2, 0, 2, 0], { order: [0, 1, 0] });
  k.dispose();
  return { engine: k.info.engine, variance };
}

const attempts = [createCpu, createWebGpu, createCuda].map((create) =>
  tryFit(create).catch(({ message }) => message),
);
Promise.all(attempts).then(([cpu, webgpu, cuda]) => console.log(JSON.stringify({ cpu, webgpu, cuda })));
