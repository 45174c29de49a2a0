import { defineConfig } from 'tsup';

const api = ['src/index.ts', 'src/variants.ts'];

export default defineConfig({
  entry: [...api, 'src/platform/browser.ts', 'src/platform/node.ts'],
  format: ['esm', 'cjs'],
  platform: 'neutral',
  target: 'es2022',
  treeshake: true,
  external: ['#platform'],
  dts: { entry: api, banner: '/// <reference types="@webgpu/types" />' },
  clean: true,
});
