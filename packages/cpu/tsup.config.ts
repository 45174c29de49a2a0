import { existsSync, readFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import { defineConfig } from 'tsup';

const wasm = 'build/loglik-cpu.wasm';

export default defineConfig({
  entry: ['src/index.ts', 'src/variants.ts', 'src/platform/node.ts', 'src/platform/browser.ts'],
  format: ['esm', 'cjs'],
  platform: 'neutral',
  target: 'es2022',
  external: ['#platform', /^node:/],
  removeNodeProtocol: false,
  define: {
    WASM_BASE64: JSON.stringify(
      existsSync(wasm) ? gzipSync(readFileSync(wasm), { level: 9 }).toString('base64') : '',
    ),
  },
  esbuildOptions(options, { format }) {
    if (format === 'cjs') options.define = { ...options.define, 'import.meta.url': 'undefined' };
  },
  splitting: true,
  // As in core: Rollup then writes the CommonJS chunks.
  treeshake: true,
  dts: { entry: ['src/index.ts', 'src/variants.ts'] },
  clean: true,
});
