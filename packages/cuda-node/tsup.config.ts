import { defineConfig } from 'tsup';

export default defineConfig({
  entry: ['src/index.ts', 'src/variants.ts'],
  format: ['esm', 'cjs'],
  target: 'node20',
  shims: true,
  splitting: true,
  dts: true,
  clean: true,
});
