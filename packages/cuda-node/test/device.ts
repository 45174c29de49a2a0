import { createCuda } from '@loglik/cuda-node';

/** Why there is no GPU to test on, or undefined. */
export const absence = await createCuda().then(
  (k) => k.dispose(),
  (error) => {
    if (error.code !== 'BACKEND_UNAVAILABLE' || process.env.LOGLIK_REQUIRE?.split(',').includes('cuda'))
      throw error;
    process.stderr.write(`SKIPPED the tests that run CUDA: ${error.message}\n`);
    return error;
  },
);
