// Uses every installed package through `import` or `require`, and prints what it found as JSON.
import { createRequire } from 'node:module';

const load = process.argv[2] === 'require' ? createRequire(import.meta.url) : (name) => import(name);

const { LoglikError } = await load('@loglik/core');
const { createCpu } = await load('@loglik/cpu');
const { createWebGpu } = await load('@loglik/webgpu');
const { createCuda } = await load('@loglik/cuda-node');
const { fitRegression } = await load('@loglik/models');
const { createTfjsOps } = await load('@loglik/tfjs');
const { runConformance } = await load('@loglik/conformance');

async function tryOp(create) {
  try {
    const k = await create();
    const loss = await k.crossEntropy([[1, 2, 3]], [0]).item();
    const { coefficients } = await fitRegression(k, [0, 1, 2], [0, 3, 3]);
    k.dispose();
    return { engine: k.info.engine, loss, slope: coefficients[1] };
  } catch (error) {
    // Only holds if the backends share one copy of core.
    if (!(error instanceof LoglikError)) throw error;
    return { code: error.code, message: error.message };
  }
}

const found = {
  cpu: await tryOp(createCpu),
  wasm: await tryOp(() => createCpu({ engine: 'wasm' })),
  webgpu: await tryOp(createWebGpu),
  cuda: await tryOp(createCuda),
  others: [typeof createTfjsOps, typeof runConformance],
};
console.log(JSON.stringify(found));
