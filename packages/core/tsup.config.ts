import { defineConfig } from 'tsup';

export default defineConfig({
  entry: ['src/index.ts', 'src/backend.ts'],
  format: ['esm', 'cjs'],
  platform: 'neutral',
  target: 'es2022',
  splitting: true,
  // Makes Rollup write the CommonJS chunks. Sucrase would reorder class fields and turn each `??` into a closure.
  treeshake: true,
  dts: true,
  clean: true,
});
