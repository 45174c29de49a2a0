import { defineConfig } from 'tsup';

export default defineConfig({
  entry: ['src/index.ts', 'src/variants.ts'],
  format: ['esm', 'cjs'],
  target: 'node20',
  esbuildOptions(options, { format }) {
    if (format === 'cjs') options.define = { 'import.meta.url': 'undefined' };
  },
  splitting: true,
  // Makes Rollup write the CommonJS chunks. Sucrase would reorder class fields and turn each `??` into a closure.
  treeshake: true,
  dts: true,
  clean: true,
});
