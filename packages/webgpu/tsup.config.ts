import { readFile } from 'node:fs/promises';
import { defineConfig, type Options } from 'tsup';

const shaderText: NonNullable<Options['esbuildPlugins']>[number] = {
  name: 'wgsl',
  setup(build) {
    build.onLoad({ filter: /\.wgsl$/ }, async ({ path }) => {
      const lines = (await readFile(path, 'utf8'))
        .split('\n')
        .map((line) => line.replace(/\/\/.*/, '').trim());
      return { contents: lines.filter(Boolean).join('\n'), loader: 'text' };
    });
  },
};

const api = ['src/index.ts', 'src/variants.ts'];

export default defineConfig({
  entry: [...api, 'src/platform/browser.ts', 'src/platform/node.ts'],
  format: ['esm', 'cjs'],
  platform: 'neutral',
  target: 'es2022',
  treeshake: true,
  external: ['#platform'],
  esbuildPlugins: [shaderText],
  dts: { entry: api, banner: '/// <reference types="@webgpu/types" />' },
  clean: true,
});
