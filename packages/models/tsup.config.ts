import { readFileSync, writeFileSync } from 'node:fs';
import { defineConfig } from 'tsup';

/** Only a few functions of each are used, so they are bundled, and core stays the one dependency. */
const BUNDLED = ['pure-rand', 'simple-statistics', 'valibot'];

function licenceOf(name: string): string {
  return `${name}\n\n${readFileSync(`node_modules/${name}/LICENSE${name === 'valibot' ? '.md' : ''}`, 'utf8')}`;
}

export default defineConfig({
  // Each fit is a chunk of its own, so that a bundler drops the libraries of those that a page does not use.
  entry: ['src/index.ts', 'src/*/fit.ts', 'src/saved/load.ts', 'src/optimize/minimize.ts'],
  format: ['esm', 'cjs'],
  splitting: true,
  platform: 'neutral',
  target: 'es2022',
  dts: { entry: 'src/index.ts' },
  clean: true,
  onSuccess: async () => writeFileSync('dist/THIRD-PARTY-NOTICES', BUNDLED.map(licenceOf).join('\n\n')),
});
