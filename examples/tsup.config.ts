import { defineConfig } from 'tsup';

// Each program becomes one file with its data inside, so it runs wherever its packages are installed.
export default defineConfig({
  entry: ['src/*.ts'],
  format: 'esm',
  target: 'node20',
  splitting: false,
  external: [/^@loglik\//],
  loader: { '.csv': 'text' },
  clean: true,
});
