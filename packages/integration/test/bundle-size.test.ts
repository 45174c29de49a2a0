import { fileURLToPath } from 'node:url';
import { gzipSync } from 'node:zlib';
import { build, type Rollup } from 'vite';
import { expect, test } from 'vitest';

test.for([
  ['webgpu', 60_000, '@compute'],
  ['cpu', 150_000, 'AGFzbQ'],
] as const)(
  '@loglik/%s, bundled for a browser with core and gzipped, is under %i bytes',
  async ([name, limit, kernels]) => {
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
    expect(files.join()).toContain(kernels);
    const modules = output.flatMap((file) =>
      file.type === 'chunk' ? [...file.moduleIds, ...file.imports, ...file.dynamicImports] : [],
    );
    expect(modules.filter((id) => /node_modules|browser-external|^node:/.test(id))).toEqual([]);
  },
);
