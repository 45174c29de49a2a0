import { copyFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { defineConfig } from 'tsup';

const TFJS_BINARY = 'tfjs-backend-wasm-simd.wasm';

// The ops' peers are bundled, so the command runs on a machine that has only loglik's packages and Dawn.
export default defineConfig({
  entry: { index: 'src/index.ts', cli: 'src/cli.ts', 'peer-process': 'src/peers/process.ts' },
  format: 'esm',
  target: 'node20',
  external: [/^@loglik\//, 'webgpu', 'arima', /^@bsull\//],
  clean: true,
  async onSuccess() {
    const binary = createRequire(import.meta.url).resolve(
      `@tensorflow/tfjs-backend-wasm/dist/${TFJS_BINARY}`,
    );
    await copyFile(binary, `dist/${TFJS_BINARY}`);
  },
});
