import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['{packages/*,apps/*,examples,.}/test/**/*.test.ts'],
    exclude: ['**/node_modules/**', '**/*.stress.test.ts'],
    // Native addons and Dawn keep per-process state.
    pool: 'forks',
    testTimeout: 300_000,
    hookTimeout: 300_000,
  },
});
