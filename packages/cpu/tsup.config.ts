import { existsSync, readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import zopfli from '@gfx/zopfli';
import { buildSync } from 'esbuild';
import { defineConfig } from 'tsup';

const wasm = 'build/loglik-cpu.wasm';
// Zopfli's gzip is a twentieth smaller than zlib's.
const zipped = existsSync(wasm) ? await zopfli.gzipAsync(readFileSync(wasm), { numiterations: 3 }) : [];
const helper = buildSync({
  entryPoints: [fileURLToPath(new URL('src/device/wasm/helper.ts', import.meta.url))],
  bundle: true,
  minify: true,
  globalName: 'helper',
  write: false,
});

export default defineConfig({
  entry: ['src/index.ts', 'src/variants.ts', 'src/platform/node.ts', 'src/platform/browser.ts'],
  format: ['esm', 'cjs'],
  platform: 'neutral',
  target: 'es2022',
  external: ['#platform', /^node:/],
  removeNodeProtocol: false,
  define: {
    HELPER_SOURCE: JSON.stringify(helper.outputFiles[0]!.text),
    WASM_BASE64: JSON.stringify(Buffer.from(zipped).toString('base64')),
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
