import { fileURLToPath } from 'node:url';
import { gzipSync } from 'node:zlib';
import { build, type Rollup } from 'vite';
import { expect, test } from 'vitest';
import { hasEngine } from '../../cpu/test/engines.js';

test.for([
  ['webgpu', 110_000, /@compute/],
  ['cpu', 325_000, /[\w+/]{50000}/],
] as const)(
  '@loglik/%s, bundled for a browser with core and gzipped, is under %i bytes',
  async ([name, limit, kernels], { skip }) => {
    skip(name === 'cpu' && !hasEngine.wasm);
    const { output } = (await build({
      root: fileURLToPath(new URL('..', import.meta.url)),
      configFile: false,
      logLevel: 'error',
      build: { write: false, rollupOptions: { input: `@loglik/${name}`, preserveEntrySignatures: 'strict' } },
    })) as Rollup.RollupOutput;
    const files = output.map((file) => (file.type === 'chunk' ? file.code : file.source));
    const bytes = files.reduce((total, file) => total + gzipSync(file).length, 0);
    console.log(`@loglik/${name}: ${bytes} bytes gzipped`);
    expect(bytes).toBeLessThan(limit);
    // The kernels are in what was measured, and nothing of Node is.
    expect(kernels.test(files.join())).toBe(true);
    const modules = output.flatMap((file) =>
      file.type === 'chunk' ? [...file.moduleIds, ...file.imports, ...file.dynamicImports] : [],
    );
    expect(modules.filter((id) => /node_modules|browser-external|^node:/.test(id))).toEqual([]);
  },
);
